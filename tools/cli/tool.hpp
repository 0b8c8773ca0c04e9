// What every tool shares: common options, configuration, the local port, text or JSON, errors and the exit status.
#pragma once

#include <functional>
#include <memory>

#include "cli/advice.hpp"
#include "cli/command_line.hpp"
#include "cli/terminal.hpp"
#include "core/config.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/output_file.hpp"
#include "core/value.hpp"
#include "mad/port_access.hpp"
#include "model/name_map.hpp"
#include "model/sample.hpp"
#include "query/discover/port_keys.hpp"

namespace diag {
struct Saved;
}

namespace diag::cli {

// Fields are only ever added, so this stays 1 for as long as old readers can read the output.
inline constexpr int json_schema = 1;

// The members that every JSON result begins with.
Record json_envelope(const std::string& tool_name, Value::List errors);

struct ExitStatuses {
    int help, usage, failure, partial;
};
inline constexpr ExitStatuses stock_program{.help = 2, .usage = 2, .failure = 255, .partial = 255};
inline constexpr ExitStatuses stock_sweep{.help = 2, .usage = 2, .failure = 255, .partial = 0};
inline constexpr ExitStatuses stock_script{.help = 255, .usage = 255, .failure = 255, .partial = 0};
inline constexpr ExitStatuses stock_check{.help = 2, .usage = 2, .failure = 255, .partial = 1};
inline constexpr ExitStatuses new_tool{.help = 0, .usage = 2, .failure = 2, .partial = 1};

struct ToolSpec {
    std::string name;
    std::string operands;  // for the usage line
    std::string summary;
    ExitStatuses statuses;
    Options options;  // besides those of every tool
    // The long names of shared options that have no effect in this tool. One with a stock namesake accepts them, for
    // the sake of scripts, and leaves them out of --help. Any other refuses them.
    std::vector<std::string> without_effect{};
    std::string verbose_help{};  // what --verbose does here besides the usual

    [[nodiscard]] bool has_stock_namesake() const { return statuses.help != 0; }  // stock's --help is a failure
};

// Sets of options that Tool acts on by itself.
Options port_options();        // -C, -P, -t, -y, -e, and the next two
Options skip_sl_option();      // for the tools that ask many nodes by LID
Options production_options();  // --mads-per-second and --m-key-file, which a file of options may have too
Options pkey_index_option();   // -Y
Options sm_port_option();      // -s
Options show_keys_option();    // -K, which the tool acts on
Options name_map_option();     // --node-name-map

// A tool's body reports failure by throwing ThrownError, most often through Result::or_throw.
class Tool {
public:
    Tool(const ToolSpec& spec, CommandLine command_line);

    CommandLine args;
    Progress progress;
    const Log log;
    int status = 0;  // raised to the spec's `partial` by report()

    std::optional<int> failure_status;  // in place of the spec's

    [[nodiscard]] bool json() const { return json_; }
    const Config& config();
    Sysfs& sysfs();
    const NameMap& names();
    Saved* saved();  // what --load-cache names; null without that option
    enum class Defaults : std::uint8_t { from_config, none };
    PortSelector port_selector(Defaults defaults = Defaults::from_config);
    PortAccess access();
    Session& session(Purpose purpose);

    // Text goes out only without --json, and members only with it.
    void write(std::string_view text) const;
    template <class... Args>
    void print(fmt::format_string<Args...> format, Args&&... values) const {
        write(fmt::format(format, std::forward<Args>(values)...));
    }
    void add(std::string name, Value value);

    // A problem that leaves the result incomplete. `place` adds members to its JSON record.
    void report(const Error& from_library, const Record& place = {});
    void report(const Error& error, const Node& node, std::optional<PortNumber> port);
    void report(const Problem& problem);
    void report_gaps(const Topology& topology, const std::function<bool(NodeIndex)>& matters = {});

    // Prints what has been added and reported as one JSON object, and starts afresh.
    void flush_json(bool one_line = false, const std::optional<LongList>& last = {});
    // False if standard output takes no more.
    [[nodiscard]] static bool flush();
    // Sends the output to that file, which keeps its old content unless `finish_output` succeeds.
    void redirect(const std::string& path);
    void finish_output();
    [[nodiscard]] bool has_unflushed_json() const { return !flushed_ || !members_.empty() || !errors_.empty(); }

private:
    EngineOptions engine_options();
    void emit(std::string_view text) const;

    const ToolSpec& spec_;
    bool json_;
    bool flushed_ = false;
    Record members_;
    Value::List errors_;
    std::optional<Config> config_;
    std::optional<std::uint64_t> m_key_;  // asked for only once
    std::optional<PortKeys> port_keys_;
    std::optional<Sysfs> sysfs_;
    std::optional<NameMap> names_;
    std::shared_ptr<Saved> saved_;  // read once, since it may be a pipe
    std::unique_ptr<Session> session_;
    std::unique_ptr<ReplacementFile> output_file_;
};

// The whole of main.
int run_tool(int argc, char** argv, const ToolSpec& spec, const std::function<void(Tool&)>& body);

// A key from the command line. Anything but a number asks for it on the terminal.
std::uint64_t key_from(const std::string& text, const char* name);

}  // namespace diag::cli

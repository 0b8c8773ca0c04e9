#include "cli/tool.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <new>

#include "analysis/captured_names.hpp"
#include "cli/log_sink.hpp"
#include "cli/out_of_memory.hpp"
#include "cli/state_paths.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "formats/name_map_file.hpp"
#include "formats/saved_lanes.hpp"
#include "formats/saved_routes.hpp"
#include "formats/saved_snapshot.hpp"
#include "host/device_reader.hpp"
#include "store/subnet_memory.hpp"

namespace diag::cli {
namespace {

Options options_of_every_tool(const ToolSpec& spec) {
    const auto takes = [&](std::string_view name) {
        return std::ranges::count(spec.options, name, &Option::long_name) != 0;
    };
    // The configuration file and the log are all about MADs.
    const auto if_it_sends = [&](const std::string& help) { return takes("timeout") ? help : std::string(); };
    const std::string verbose =
        spec.verbose_help + (spec.verbose_help.empty() ? "" : "; also ") +
        "say on standard error which local port is used, and why a step is repeated or done another way";

    return {
        {Option::ours, "json", "", "print the result as one JSON object instead of text"},
        {Option::ours, "sysfs-root", "DIR", "look for this host's devices below DIR instead of /sys"},
        {Option::ours, "exclude", "DEVICE",
         "never read or use this local device; takes a shell pattern or a comma-separated list, and may be repeated"},
        {Option::stock, "config,z", "FILE",
         if_it_sends(fmt::format("read the default device, port, timeout and keys from FILE instead of {}",
                                 default_config_path))},
        {Option::stock, "verbose,v", "",
         if_it_sends(spec.has_stock_namesake() ? "together with --errors, " + verbose : verbose)},
        {Option::stock, "debug,d", "", if_it_sends("log every management packet (MAD) on standard error")},
        {Option::stock, "help,h", "", "show this help"},
        {Option::stock, "version,V", "", "show the version"},
    };
}

// A tool's own option wins a letter or a name that a common one also has.
Options all_options(const ToolSpec& spec) {
    Options options;
    for (Option option : spec.options + options_of_every_tool(spec)) {
        const auto same_name = [&](const Option& earlier) { return earlier.long_name() == option.long_name(); };
        if (std::ranges::any_of(options, same_name)) continue;
        const std::string letter = option.names.substr(option.long_name().size());
        const auto same_letter = [&](const Option& earlier) { return earlier.names.ends_with(letter); };
        if (std::ranges::any_of(options, same_letter)) option.names = option.long_name();
        if (std::ranges::count(spec.without_effect, option.long_name()) != 0) option.help.clear();
        if (option.help.empty() && !spec.has_stock_namesake()) continue;
        options.push_back(std::move(option));
    }
    return options;
}

std::string help_for(const ToolSpec& spec, const Options& options, bool with_ignored) {
    Options listed;
    Options ignored;
    for (const Option& option : options) (option.help.empty() ? ignored : listed).push_back(option);
    std::string text =
        fmt::format("Usage: {} [options]{}{}\n\n{}\n\nOptions:\n{}", spec.name, spec.operands.empty() ? "" : " ",
                    spec.operands, spec.summary, describe_options(listed));
    if (with_ignored && !ignored.empty())
        text += "\nAccepted, but without effect in this tool:\n" + describe_options(ignored);
    return text + fmt::format("\nSee 'man {}' for more.\n", spec.name);
}

// Programs that run a stock tool take any line on standard error for a failure, so there -v alone adds none.
Log::Level log_level(const ToolSpec& spec, const CommandLine& args) {
    if (args.has("debug")) return Log::Level::debug;
    if (args.has("verbose") && (!spec.has_stock_namesake() || args.has("errors"))) return Log::Level::verbose;
    return args.has("errors") ? Log::Level::errors : Log::Level::notice;
}

void add_routes(Saved& saved, const std::vector<std::string>& paths, const Log& log) {
    const Topology& topology = saved.fabric().or_throw()->topology;
    UnicastTables& tables = saved.snapshot.fabrics[0].tables;
    for (const std::string& path : paths) {
        const std::string content = read_file(path == "-" ? "/dev/stdin" : path, max_routes_size).or_throw();
        if (is_lanes_file(content)) {
            add_saved_lanes(saved.snapshot.fabrics[0].lanes, content, path).or_throw();
            continue;
        }

        const std::vector<Guid> strangers = add_saved_routes(topology, tables, content, path).or_throw();
        if (strangers.empty()) continue;
        log.notice(fmt::format("{}: passed over {} that the saved fabric lacks: {}{}", path,
                               counted(strangers.size(), "switch", "es"), to_string(strangers[0]),
                               strangers.size() > 1 ? ", ..." : ""));
    }
    if (const auto error = missing_tables(topology, tables))
        saved.snapshot.gaps.push_back({Problem::Part::discovery, *error});
    saved.is_capture = true;
}

void write_out(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

}  // namespace

Record json_envelope(const std::string& tool_name, Value::List errors) {
    Record envelope{{"schema", json_schema}, {"tool", tool_name}, {"complete", errors.empty()}};
    envelope.push_back({"errors", std::move(errors)});
    return envelope;
}

Options production_options() {
    return {{Option::ours, "mads-per-second", "N", "send at most N management packets (MADs) a second"},
            {Option::ours, "m-key-file", "FILE", "take each port's M_Key from OpenSM's guid2mkey file"}};
}

Options port_options() {
    return Options{
               {Option::stock, "Ca,C", "DEVICE", "send from this local device, such as mlx5_0"},
               {Option::stock, "Port,P", "N", "send from this port of the local device"},
               {Option::stock, "timeout,t", "MS",
                "wait this many milliseconds for an answer; a query is tried four times (default: 1000)"},
               {Option::stock, "m_key,y", "KEY", "send this management key (M_Key); give x to type it at a prompt"},
               {Option::stock, "errors,e", "", "log each request that fails on standard error"},
           } +
           pkey_index_option() + production_options();
}

// It is not abbreviated, so that --p and --pk keep the meanings that they had before it came.
Options pkey_index_option() {
    return {{Option::ours, "pkey-idx,Y", "INDEX",
             "send requests other than SMPs in the partition at this index of the local port's P_Key table"}};
}

Options skip_sl_option() {
    return {
        {Option::ours, "skip-sl", "", "do not ask for the paths' service levels, and send every request on level 0"}};
}

Options sm_port_option() {
    return {{Option::stock, "sm_port,s", "LID",
             "look addresses up at the subnet manager with this LID, instead of the port's own"}};
}

Options show_keys_option() {
    return {
        {Option::stock, "show_keys,K", "", "show the values of keys, such as the M_Key, which are otherwise hidden"}};
}

Options name_map_option() {
    return {{Option::stock, "node-name-map", "FILE",
             "show nodes under the names in FILE, which has a GUID and a name on each line"}};
}

Tool::Tool(const ToolSpec& spec, CommandLine command_line)
    : args(std::move(command_line)),
      progress(spec.name),
      log(
          [this, sink = standard_error_sink(spec.name, args.has("debug"))](std::string_view line) {
              progress.erase();
              sink(line);
          },
          log_level(spec, args)),
      spec_(spec),
      json_(args.has("json")) {}

const Config& Tool::config() {
    if (!config_)
        config_ = load_config(args.value("config").value_or(std::string(default_config_path)), log).or_throw();
    return *config_;
}

Sysfs& Tool::sysfs() {
    if (!sysfs_) {
        SysfsOptions options{.root = args.value("sysfs-root").value_or("/sys")};
        for (const std::string& list : args.values("exclude")) {
            for (const std::string_view pattern : split(list, ',')) options.excluded.emplace_back(trim(pattern));
        }
        sysfs_.emplace(std::move(options));
    }
    return *sysfs_;
}

const NameMap& Tool::names() {
    if (names_) return *names_;
    const auto path = args.value("node-name-map");
    // This machine's own map is about another fabric than a capture's.
    const bool is_capture = saved() != nullptr && saved()->is_capture;
    names_ = path || !is_capture ? load_name_map(path.value_or(""), log).or_throw() : NameMap();
    if (is_capture) {
        if (path) rename_ports(saved()->snapshot, *names_);
        for (const auto& [guid, name] : saved()->snapshot.names.all()) names_->add(guid, name);
    }
    return *names_;
}

Saved* Tool::saved() {
    const auto path = args.value("load-cache");
    if (!path && args.has("load-routes"))
        fail({Cause::usage, "--load-routes needs --load-cache, for the fabric that the tables belong to"});
    if (path && !saved_) {
        saved_ = std::make_shared<Saved>(load_saved(*path).or_throw());
        if (args.has("load-routes")) add_routes(*saved_, args.values("load-routes"), log);
    }
    return saved_.get();
}

PortSelector Tool::port_selector(Defaults defaults) {
    PortSelector selector = defaults == Defaults::none ? PortSelector{} : PortSelector{config().device, config().port};
    selector.device = args.value("Ca").value_or(selector.device);
    if (const auto number = args.number("Port", 0, max_port_number)) {
        selector.number = *number == 0 ? std::nullopt : std::optional(static_cast<PortNumber>(*number));
    }
    return selector;
}

EngineOptions Tool::engine_options() {
    EngineOptions options{.timeout = config().timeout, .keys = {config().m_key, config().sa_key}, .log = log};
    if (const auto timeout = args.number("timeout", 1, max_timeout_ms)) options.timeout = milliseconds(*timeout);
    if (const auto window = args.number("outstanding_smps", 0, 4096); window > 0U)
        options.smp_window = static_cast<unsigned>(*window);
    options.mads_per_second = static_cast<unsigned>(
        args.number("mads-per-second", 0, max_mads_per_second).value_or(config().mads_per_second));
    if (const auto key = args.value("m_key"); key && !m_key_) m_key_ = key_from(*key, "M_Key");
    options.keys.m_key = m_key_.value_or(options.keys.m_key);
    if (const auto key = args.value("smkey")) options.keys.sa_key = key_from(*key, "SM_Key");
    if (const auto key = args.value("cckey")) options.keys.cc_key = key_from(*key, "CC_Key");
    return options;
}

PortAccess Tool::access() {
    PortAccess access{sysfs(), port_selector(), engine_options()};
    if (const auto lid = args.number("sm_port", 1, 0xBFFF)) access.sm_lid = Lid{static_cast<std::uint16_t>(*lid)};
    if (const auto index = args.number("pkey-idx", 0, UINT16_MAX))
        access.pkey_index = static_cast<std::uint16_t>(*index);
    access.on_open = [this](Session& session) {
        progress.follow(session.engine());
        session.may_assume_level_0 = args.has("skip-sl");
        session.recall_levels = [&session](const Topology& now) {
            return recall_levels(default_history_to_read() + ".subnet", session.port(), now);
        };

        // A key on the command line overrules the configuration file's keys.
        const std::string path = args.value("m-key-file").value_or(args.has("m_key") ? "" : config().m_key_file);
        if (path.empty()) return;
        if (!port_keys_) port_keys_ = parse_port_keys(read_file(path, max_key_file_size).or_throw(), path).or_throw();
        session.before_smps = [this](Session& opened) { return use_port_keys(opened, *port_keys_); };
    };
    return access;
}

Session& Tool::session(Purpose purpose) {
    if (!session_) session_ = access().open(purpose).or_throw();
    return *session_;
}

void Tool::write(std::string_view text) const {
    progress.erase();
    if (!json_) emit(text);
}

void Tool::emit(std::string_view text) const { output_file_ ? output_file_->write(text) : write_out(text); }

bool Tool::flush() { return std::fflush(stdout) == 0 && std::ferror(stdout) == 0; }

void Tool::redirect(const std::string& path) {
    std::error_code ignored;
    const std::filesystem::path real = real_path(path);
    const bool exists = std::filesystem::exists(real, ignored);
    if (exists && ::access(real.c_str(), W_OK) != 0) fail(system_error(path, errno));
    if (!path.starts_with("/dev/") && (!exists || (std::filesystem::is_regular_file(real, ignored) &&
                                                   ::access(real.parent_path().c_str(), W_OK) == 0))) {
        output_file_ = std::make_unique<ReplacementFile>(path);
    } else if (std::freopen(path.c_str(), "w", stdout) == nullptr) {
        fail(system_error(path, errno));
    }
}

void Tool::finish_output() {
    if (!output_file_) return;
    flush_json();
    std::exchange(output_file_, nullptr)->commit().or_throw();
}

void Tool::add(std::string name, Value value) {
    if (json_) members_.push_back({std::move(name), std::move(value)});
}

void Tool::report(const Error& from_library, const Record& place) {
    const Error error = in_tool_words(from_library);
    std::fflush(stdout);  // keeps the order when both go to one file
    log.notice(error.text());
    status = std::max(status, spec_.statuses.partial);
    if (!json_) return;
    Record record = record_of(error);
    record.insert(record.end(), place.begin(), place.end());
    errors_.emplace_back(std::move(record));
}

void Tool::report(const Error& error, const Node& node, std::optional<PortNumber> port) {
    report(
        error,
        {{"node_guid", unless_zero(node.guid())}, {"node_name", unless_empty(names().name_of(node))}, {"port", port}});
}

void Tool::report(const Problem& problem) {
    report(problem.error, {{"node_guid", unless_zero(problem.node_guid)},
                           {"node_name", unless_empty(problem.node_name)},
                           {"port", problem.port}});
}

void Tool::report_gaps(const Topology& topology, const std::function<bool(NodeIndex)>& matters) {
    for (const PlacedError& each : describe_gaps(topology, names(), matters))
        report(each.error, topology.nodes[each.node], each.port);
    for (const LostLink& link : topology.lost_links)
        log.notice("the link at " + describe_place(topology.nodes[link.at.node], link.at.port, names()) +
                   " went down during the sweep");
}

void Tool::flush_json(bool one_line, const std::optional<LongList>& last) {
    if (!json_) return;
    progress.erase();
    Record document = json_envelope(spec_.name, std::exchange(errors_, {}));
    std::ranges::move(members_, std::back_inserter(document));
    members_.clear();
    const JsonLayout layout = one_line ? JsonLayout::one_line : JsonLayout::indented;
    if (last) {
        write_json(document, *last, layout, [this](std::string_view text) { emit(text); });
    } else {
        emit(to_json(std::move(document), layout));
    }
    flushed_ = true;
}

std::uint64_t key_from(const std::string& text, const char* name) {
    if (const auto key = parse_number(text)) return *key;
    const char* typed = getpass(fmt::format("{}: ", name).c_str());
    const auto key = parse_number(trim(typed == nullptr ? "" : typed));
    if (!key) fail({Cause::bad_input, fmt::format("the {} must be a number of at most 64 bits", name)});
    return *key;
}

int run_tool(int argc, char** argv, const ToolSpec& spec, const std::function<void(Tool&)>& body) {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const Options options = all_options(spec);
    auto parsed = CommandLine::parse(arguments, options);
    if (parsed && parsed->has("help")) {
        write_out(help_for(spec, options, parsed->has("verbose")));
        return spec.statuses.help;
    }
    if (parsed && parsed->has("version")) {
        write_out(fmt::format("{} (fabric-diags) {}\n", spec.name, FABRIC_DIAGS_VERSION));
        return 0;
    }

    CommandLine salvaged;  // so that even a malformed command line is answered in JSON
    if (std::ranges::find(arguments, "--json") != arguments.end()) salvaged.add_default("json", "");
    Tool tool(spec, parsed ? *parsed : salvaged);
    const auto failure_status = [&] { return tool.failure_status.value_or(spec.statuses.failure); };
    const OutOfMemoryExit out_of_memory(spec.name, tool.json(), failure_status);
    const auto give_up = [&](Error error) {
        const bool is_usage = error.cause == Cause::usage;
        if (is_usage && error.hint.empty()) error.hint = fmt::format("See '{} --help'", spec.name);
        tool.report(error);
        tool.status = is_usage ? spec.statuses.usage : failure_status();
    };

    try {
        if (!parsed) fail(parsed.error());
        body(tool);
    } catch (const ThrownError& failure) {
        give_up(failure.error());
    } catch (const std::bad_alloc&) {
        out_of_memory.exit();  // a C library has run out
    } catch (const std::exception& exception) {
        give_up({Cause::io, exception.what()});
    }

    tool.progress.erase();
    if (tool.has_unflushed_json()) tool.flush_json();
    if (!Tool::flush()) give_up(system_error("standard output", errno));

    // A process cannot end while one of its threads sleeps uninterruptibly. Whoever reads the output need not wait.
    if (has_stuck_reader()) {
        for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
    }
    return tool.status;
}

}  // namespace diag::cli

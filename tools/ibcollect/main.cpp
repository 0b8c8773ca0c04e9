#include <csignal>

#include "cli/options_file.hpp"
#include "cli/stop_signals.hpp"
#include "collect/sampler.hpp"
#include "core/output_file.hpp"
#include "host/machine.hpp"
#include "ibcollect/sample_output.hpp"
#include "render/metrics.hpp"
#include "store/recorder.hpp"

namespace diag::cli {
namespace {

constexpr const char* default_options_path = "/etc/fabric-diags/ibcollect.conf";
constexpr seconds default_deadline{50};  // within a minute of cron

Options file_options() {
    return {
        {Option::ours, "fabric", "", "read every linked port of the subnet"},
        {Option::ours, "local", "", "read the local ports (the default; with --fabric, both)"},
        {Option::ours, "shard", "I/N", "with --fabric, read only share I of N of the nodes"},
        {Option::ours, "db", "FILE", "add the sample to this SQLite history (the default output)"},
        {Option::ours, "textfile", "FILE", "write Prometheus metrics for node_exporter"},
        {Option::ours, "interval", "TIME", "keep sampling this often, until stopped"},
        {Option::ours, "count", "N", "with --interval, stop after N samples"},
        {Option::ours, "deadline", "TIME", "keep what a sample has after this long (50s)"},
        {Option::ours, "clear-saturating", "", "clear the fabric's narrow counters when they are nearly full"},
        {Option::ours, "thin-after", "TIME", "keep every sample for this long (1d)"},
        {Option::ours, "retain", "TIME", "end the history at this age (90d)"},
        {Option::ours, "host", "NAME", "file local ports under this host name"},
    };
}

ToolSpec spec() {
    const Options own{
        {Option::ours, "csv", "", "print the sample as CSV"},
        {Option::ours, "options", "FILE", fmt::format("read options from FILE, not {}", default_options_path)}};
    return {"ibcollect", "", "Takes a sample of port counters, for a history, Prometheus, JSON or CSV.", new_tool,
            file_options() + own + name_map_option() + port_options()};
}

// The command line wins. If it names any output, the file's outputs are another job's, and so is its clearing.
void apply_options_file(Tool& tool) {
    CommandLine& args = tool.args;
    const Options allowed = file_options() + name_map_option() + production_options() +
                            Options{{Option::ours, "exclude", "X", ""},
                                    {Option::ours, "sysfs-root", "X", ""},
                                    {Option::ours, "Ca", "X", ""},
                                    {Option::ours, "Port", "X", ""},
                                    {Option::ours, "timeout", "X", ""}};
    const bool has_output =
        args.has("db") || args.has("textfile") || (!args.has("options") && (tool.json() || args.has("csv")));
    const bool has_scope = args.has("local") || args.has("fabric");
    const bool local_only = has_scope && !args.has("fabric");
    auto given = read_options_file(tool, default_options_path, allowed);
    for (auto next = given.rbegin(); next != given.rend(); ++next) {
        const std::string& name = next->first;
        if (has_output && (name == "db" || name == "textfile" || (name == "clear-saturating" && !args.has("options"))))
            continue;
        if ((has_scope && (name == "local" || name == "fabric")) ||
            (local_only && (name == "shard" || name == "clear-saturating")))
            continue;
        args.add_default(name, next->second);
    }
}

class Collector {
public:
    explicit Collector(Tool& tool)
        : tool_(tool),
          args_(tool.args),
          scope_{args_.has("local") || !args_.has("fabric"), args_.has("fabric")},
          sampler_(tool.access(), scope_.fabric ? tool.names() : no_names_, sampler_options()),
          time_limit_(args_.duration("deadline").value_or(default_deadline)),
          retention_{args_.duration("thin-after").value_or(Retention{}.thin_after),
                     args_.duration("retain").value_or(Retention{}.retain)},
          textfile_(args_.value("textfile")),
          recorder_(open_outputs()) {}

    void take_sample() {
        const Instant deadline = Clock::now() + time_limit_;
        tool_.status = 0;
        Sample sample = sampler_.take(deadline);

        const Recorder::Booked booked = recorder_.record(sample).or_throw();
        std::vector<Result<void>> outputs{booked.stored};
        // Only what is safely stored may be cleared.
        if (booked.stored && args_.has("clear-saturating") && !sample.fabric_source.empty())
            outputs.push_back(recorder_.record(sampler_.clear_nearly_full(sample)));
        sampler_.close();
        if (textfile_) outputs.push_back(write_textfile(sample, booked));
        if (args_.has("csv")) write_sample_csv(tool_, sample, booked.totals);
        add_sample(tool_, sample, booked.totals);
        outputs.push_back(recorder_.tidy(retention_, std::max(deadline, Clock::now() + milliseconds(100))));
        report(sample, outputs, deadline);
    }

private:
    Recorder open_outputs() {
        std::optional<std::string> history = args_.value("db");
        if (!history && !textfile_ && !tool_.json() && !args_.has("csv")) {
            history = default_state_path(default_history_name);
            make_parent_directories(*history).or_throw();
        }
        if (history == "" || textfile_ == "" || (history && textfile_ && real_path(*history) == real_path(*textfile_)))
            fail({Cause::usage, "each output needs a file of its own"});
        if (args_.has("clear-saturating") && !history && !textfile_) {
            fail({Cause::usage, "--clear-saturating needs --db or --textfile, to keep what it clears"});
        }
        // Without a history, a textfile's totals are kept beside it.
        const std::string path = history.value_or(textfile_ ? *textfile_ + ".state" : "");
        if (history) Recorder::check(path).or_throw();
        for (const auto& output : {history, textfile_}) {
            if (output) locks_.push_back(lock_beside(*output).or_throw());
        }
        return Recorder::open(path, history ? Recorder::Keep::history : Recorder::Keep::accounts_only).or_throw();
    }

    SamplerOptions sampler_options() {
        SamplerOptions options{.fabric = scope_.fabric,
                               .shard = Shard::parse(args_.value("shard").value_or("1/1")).or_throw()};
        const bool only_prints = !args_.has("db") && !args_.has("textfile") && (tool_.json() || args_.has("csv"));
        if (!only_prints)
            options.memory_path =
                args_.value("db").value_or(args_.value("textfile").value_or(default_state_path(default_history_name))) +
                ".subnet";
        // With --fabric, -C and -P name the port to send from. ibdiag.conf's never narrow the list.
        if (scope_.local)
            options.local = {args_.value("host").value_or(host_name()),
                             scope_.fabric ? PortSelector{} : tool_.port_selector(Tool::Defaults::none)};
        return options;
    }

    [[nodiscard]] Result<void> write_textfile(const Sample& sample, const Recorder::Booked& booked) const {
        ReplacementFile file(*textfile_);
        MetricWriter metrics([&](std::string_view text) { file.write(text); });
        write_metrics(metrics, sample, booked.totals, scope_, static_cast<bool>(booked.stored));
        return file.commit();
    }

    void report(const Sample& sample, const std::vector<Result<void>>& outputs, Instant deadline) {
        for (const Problem& problem : sample.problems) tool_.report(problem);
        if (sample.ports.empty() && !sample.problems.empty() && Clock::now() < deadline)
            tool_.status = new_tool.failure;
        for (const Result<void>& output : outputs) {
            if (output) continue;
            tool_.report(output.error());
            tool_.status = new_tool.failure;
        }
    }

    Tool& tool_;
    const CommandLine& args_;
    Scope scope_;
    NameMap no_names_;
    Sampler sampler_;  // before the outputs: a broken map or option must stop the run before anything is written
    milliseconds time_limit_;
    Retention retention_;
    std::optional<std::string> textfile_;
    std::vector<FileDescriptor> locks_;
    Recorder recorder_;
};

void ibcollect(Tool& tool) {
    apply_options_file(tool);
    const CommandLine& args = tool.args;
    if (!args.operands.empty()) fail({Cause::usage, "it takes options only"});
    if (tool.json() && args.has("csv")) fail({Cause::usage, "--json and --csv cannot share standard output"});
    for (const auto& [option, needed] :
         {std::pair{"shard", "fabric"}, {"clear-saturating", "fabric"}, {"count", "interval"}}) {
        if (args.has(option) && !args.has(needed)) fail({Cause::usage, fmt::format("--{} needs --{}", option, needed)});
    }
    const auto interval = args.duration("interval");
    const std::uint64_t count = args.number("count", 1, UINT64_MAX).value_or(interval ? UINT64_MAX : 1);

    std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then a full disk like any other
    Collector collector(tool);
    std::optional<StopSignals> signals;
    if (interval) signals.emplace();
    if (args.has("csv")) tool.write(sample_csv_heading());
    const Instant start = Clock::now();
    for (std::uint64_t taken = 1;; ++taken) {
        collector.take_sample();
        if (!interval) return;
        tool.flush_json(true);
        // The next beat of the original rhythm: a slow sample skips beats, and shifts none.
        const Instant next = start + ((Clock::now() - start) / *interval + 1) * *interval;
        if (std::fflush(stdout) != 0 || taken == count || !signals->wait_until(next)) return;
    }
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibcollect); }

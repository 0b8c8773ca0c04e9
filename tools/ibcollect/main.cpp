#include <malloc.h>
#include <csignal>

#include "cli/options_file.hpp"
#include "cli/state_paths.hpp"
#include "cli/stop_signals.hpp"
#include "core/output_file.hpp"
#include "host/machine.hpp"
#include "ibcollect/cable_log.hpp"
#include "ibcollect/sample_output.hpp"
#include "ibcollect/service.hpp"
#include "ibcollect/storage.hpp"
#include "render/metrics.hpp"
#include "store/recorder.hpp"
#include "workflows/sampler.hpp"

namespace diag::cli {
namespace {

constexpr const char* default_options_path = "/etc/fabric-diags/ibcollect.conf";
constexpr seconds default_deadline{50};  // within a minute of cron

Options file_options() {
    return Options{
               {Option::ours, "fabric", "", "read every linked port of the subnet"},
               {Option::ours, "local", "", "read this host's ports (the default); give it with --fabric to read both"},
               {Option::ours, "shard", "I/N",
                "with --fabric, split the nodes among N collectors, and read those of collector I"},
               {Option::ours, "db", "FILE",
                "add the sample to this SQLite history; with no output named, the default history is used"},
               {Option::ours, "textfile", "FILE",
                "write Prometheus metrics to FILE, for node_exporter's textfile collector"},
               {Option::ours, "lean", "", "write fewer metrics: at most 8 series for each healthy port of the fabric"},
               {Option::ours, "keep-vanished", "TIME",
                "when a port disappears, keep it in the metrics as down for this long (default: 7d)"},
               {Option::ours, "listen", "[ADDRESS:]PORT",
                "with --interval, serve the metrics, ibdoctor's findings and a status page over HTTP"},
               {Option::ours, "checks", "FILE",
                "with --listen, read the checks' settings from FILE instead of the default ibdoctor.conf"},
               {Option::ours, "acks", "FILE",
                "with --listen, read the findings that 'ibdoctor --ack' has set aside from FILE"},
               {Option::ours, "interval", "TIME", "keep running, and take a sample this often, such as every 30s"},
               {Option::ours, "count", "N", "with --interval, stop after N samples"},
               {Option::ours, "deadline", "TIME",
                "stop reading a sample after this long, and keep what has been read (default: 50s)"},
               {Option::ours, "clear-saturating", "",
                "clear the fabric's counters of 32 bits or fewer when they are nearly full, so that they keep "
                "counting"},
               {Option::ours, "thin-after", "TIME",
                "keep every sample for this long, and only some of the older ones (default: 1d)"},
               {Option::ours, "retain", "TIME", "delete what is older than this from the history (default: 90d)"},
               {Option::ours, "host", "NAME", "record this host's ports under NAME instead of its host name"},
               {Option::ours, "cables", "", "also read the cables' light levels and bit error rates"},
               {Option::ours, "cables-every", "TIME", "with --cables, read the cables only this often (default: 1h)"},
           } +
           cable_options() + skip_sl_option();
}

ToolSpec spec() {
    const Options own{
        {Option::ours, "csv", "", "print the sample as CSV"},
        {Option::ours, "options", "FILE", fmt::format("read options from FILE, not {}", default_options_path)}};
    return {"ibcollect", "", "Takes a sample of port counters, for a history, Prometheus, JSON or CSV.", new_tool,
            file_options() + own + name_map_option() + port_options()};
}

// The command line wins. If it names any output, the file's outputs and clearing are for another job: ignore them.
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
        if (has_output && (name == "db" || name == "listen" || name == "textfile" ||
                           (name == "clear-saturating" && !args.has("options"))))
            continue;
        if ((has_scope && (name == "local" || name == "fabric")) ||
            (local_only && (name == "shard" || name == "clear-saturating")))
            continue;
        args.add_default(name, next->second);
    }
}

Storage::Files files_of(Tool& tool) {
    const CommandLine& args = tool.args;
    Storage::Files files{args.value("db"), args.value("textfile"), args.has("textfile") || args.has("listen"),
                         args.has("interval")};
    if (!files.history && !files.history_is_optional && !tool.json() && !args.has("csv")) {
        files.history = state_path_to_write(default_history_name, args.value("host").value_or(""));
        make_parent_directories(*files.history).or_throw();
    }
    if (files.history == "" || files.textfile == "" ||
        (files.history && files.textfile && real_path(*files.history) == real_path(*files.textfile)))
        fail({Cause::usage, "each output needs a file of its own"});
    if (args.has("clear-saturating") && !files.history && !files.textfile)
        fail({Cause::usage, "--clear-saturating needs --db or --textfile, to keep what it clears"});
    return files;
}

class Collector {
public:
    explicit Collector(Tool& tool)
        : tool_(tool),
          args_(tool.args),
          scope_{args_.has("local") || !args_.has("fabric"), args_.has("fabric")},
          // With --fabric, -C and -P name the port to send from. ibdiag.conf's never narrow the list.
          local_ports_(scope_.fabric ? PortSelector{} : tool.port_selector(Tool::Defaults::none)),
          time_limit_(args_.duration("deadline").value_or(default_deadline)),
          remember_(args_.duration("keep-vanished").value_or(std::chrono::days(7))),
          retention_{args_.duration("thin-after").value_or(Retention{}.thin_after),
                     args_.duration("retain").value_or(Retention{}.retain)},
          textfile_(args_.value("textfile")) {
        // A broken map or option must stop the run before anything is written.
        const NameMap& names = scope_.fabric ? tool.names() : no_names_;
        SamplerOptions options{.fabric = scope_.fabric,
                               .shard = Shard::parse(args_.value("shard").value_or("1/1")).or_throw()};
        const PortAccess access = tool.access();
        ber_limits(args_);
        if (args_.has("listen")) service_.emplace(tool);
        Storage::Files files = files_of(tool);
        if (files.history) mention_network_history(*files.history, tool.log);
        storage_.emplace(std::move(files));
        if (storage_->is_open() && !storage_->path().empty())
            options.memory_path = (textfile_ && !args_.has("db") ? *textfile_ : storage_->path()) + ".subnet";
        if (scope_.local) options.local = {args_.value("host").value_or(host_name()), local_ports_};
        if (args_.has("cables"))
            cables_.emplace(tool, storage_->is_open() && !storage_->path().empty() ? storage_->path() + ".cables" : "");
        sampler_.emplace(access, names, std::move(options));
    }

    void take_sample() {
        sample_and_write();
        malloc_trim(0);
        if (service_) service_->publish_findings();  // once the sample's memory is free
        malloc_trim(0);
    }

private:
    void sample_and_write() {
        const Instant deadline = Clock::now() + time_limit_;
        Sample sample = sampler_->take(deadline);
        const bool has_new_cables =
            cables_ && cables_->refresh(sample, *sampler_, scope_.local ? &local_ports_ : nullptr, deadline);
        const std::vector<CableGauges> gauges = cables_ ? cables_->gauges_for(sample) : std::vector<CableGauges>();
        malloc_trim(0);

        const Recorder::Booked booked = storage_->record(sample, remember_);
        malloc_trim(0);  // each step leaves many small blocks, which the large ones of the next cannot use
        std::vector<Result<void>> outputs{booked.stored};
        if (booked.stored && has_new_cables) outputs.push_back(storage_->recorder().record(gauges));
        // Only what is safely stored may be cleared.
        if (booked.stored && args_.has("clear-saturating") && !sample.fabric_source.empty())
            outputs.push_back(storage_->recorder().record(sampler_->clear_nearly_full(sample)));

        MetricsInput metrics{
            sample,  booked.totals, booked.vanished, scope_, static_cast<bool>(booked.stored), args_.has("lean"),
            nullptr, gauges};
        if (service_) {
            const bool has_fabric = sampler_->has_topology() && !sample.fabric_source.empty();
            metrics.diagnosis =
                &service_->examine(sample, booked.vanished, has_fabric ? &sampler_->topology() : nullptr,
                                   scope_.local ? &local_ports_ : nullptr, cables_ ? &cables_->survey() : nullptr);
            service_->publish_metrics(metrics);
            sampler_->keep_unless_changed(sample);
        } else {
            sampler_->close();
        }

        if (textfile_) outputs.push_back(write_textfile(metrics));
        if (args_.has("csv")) write_sample_csv(tool_, sample, booked.totals);
        // Tidy even if storing failed: the disk may be full.
        if (storage_->is_open())
            outputs.push_back(
                storage_->recorder().tidy(retention_, std::max(deadline, Clock::now() + milliseconds(100))));

        report(sample, outputs, deadline);
        write_sample_json(tool_, sample, booked, args_.has("interval"));
    }

    [[nodiscard]] Result<void> write_textfile(const MetricsInput& input) const {
        // First, so that a run that is killed has published no total that the next one does not know.
        const Result<void> saved = storage_->save_totals();

        ReplacementFile file(*textfile_, ReplacementFile::Readers::others_too);
        MetricWriter metrics([&](std::string_view text) { file.write(text); });
        write_metrics(metrics, input);
        const Result<void> written = file.commit();
        return written ? saved : written;
    }

    // The status is the last sample's, unless an earlier one was not kept.
    void report(const Sample& sample, const std::vector<Result<void>>& outputs, Instant deadline) {
        tool_.status = 0;
        for (const Problem& problem : sample.problems) tool_.report(problem);
        if (sample.ports.empty() && !sample.problems.empty() && Clock::now() < deadline)
            tool_.status = new_tool.failure;
        if (const auto moved = std::exchange(storage_->moved, {})) {
            tool_.report(*moved);
            least_status_ = std::max(least_status_, new_tool.partial);
        }
        for (const Result<void>& output : outputs) {
            if (output) continue;
            tool_.report(output.error());
            least_status_ = new_tool.failure;
        }
        tool_.status = std::max(tool_.status, least_status_);
    }

    Tool& tool_;
    const CommandLine& args_;
    Scope scope_;
    PortSelector local_ports_;
    milliseconds time_limit_, remember_;
    Retention retention_;
    std::optional<std::string> textfile_;
    NameMap no_names_;
    std::optional<Service> service_;
    std::optional<Storage> storage_;
    std::optional<Sampler> sampler_;
    std::optional<CableLog> cables_;
    int least_status_ = 0;
};

void ibcollect(Tool& tool) {
    apply_options_file(tool);
    const CommandLine& args = tool.args;
    if (!args.operands.empty()) fail({Cause::usage, "it takes options only"});
    if (tool.json() && args.has("csv")) fail({Cause::usage, "--json and --csv cannot share standard output"});
    for (const auto& [option, needed] : {std::pair{"shard", "fabric"},
                                         {"clear-saturating", "fabric"},
                                         {"count", "interval"},
                                         {"listen", "interval"}}) {
        if (args.has(option) && !args.has(needed)) fail({Cause::usage, fmt::format("--{} needs --{}", option, needed)});
    }
    const auto interval = args.duration("interval");
    const std::uint64_t count = args.number("count", 1, UINT64_MAX).value_or(interval ? UINT64_MAX : 1);

    std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then a full disk like any other
    std::optional<StopSignals> signals;
    if (interval) signals.emplace();  // before the server's thread, which must not take them
    Collector collector(tool);
    if (args.has("csv")) tool.write(sample_csv_heading());
    const Instant start = Clock::now();
    for (std::uint64_t taken = 1;; ++taken) {
        collector.take_sample();
        if (!interval) return;

        // The next beat of the original rhythm: a slow sample skips beats, and shifts none.
        const Instant next = start + ((Clock::now() - start) / *interval + 1) * *interval;
        if (!Tool::flush() || taken == count || !signals->wait_until(next)) return;
    }
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibcollect); }

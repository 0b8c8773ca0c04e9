#include "ibcollect/collector.hpp"

#include <malloc.h>
#include <unistd.h>

#include "cli/ledger_option.hpp"
#include "cli/state_paths.hpp"
#include "cli/verdict.hpp"
#include "core/output_file.hpp"
#include "host/device_files.hpp"
#include "host/machine.hpp"
#include "ibcollect/sample_output.hpp"

namespace diag::cli {
namespace {

// A lost cable needs no diagnosis, so a textfile shows it too.
AcknowledgedPorts acknowledged_ports(const std::vector<Acknowledgement>& all, const Diagnosis* diagnosis) {
    AcknowledgedPorts ports;
    for (const Acknowledgement& each : all) {
        for (const CableOfAcknowledgement& cable : each.cables) {
            for (const auto& end : cable.ends) {
                if (each.cables_lack_links) ports.without_link.insert({.guid = end.node_guid, .number = end.port});
            }
        }
    }
    if (diagnosis == nullptr) return ports;

    for (const Finding& finding : diagnosis->findings) {
        for (const Place& place : finding.places) {
            if (finding.acknowledged && place[0].port)
                ports.by_check.emplace(PortId{.guid = place[0].guid, .number = *place[0].port}, finding.check);
        }
    }
    return ports;
}

}  // namespace

Collector::Collector(Tool& tool) : tool_(tool), args_(tool.args), options_(tool) {
    static_cast<void>(tool.access());
    if (!args_.has("Ca")) tool.sysfs().set_withheld(withheld_devices(tool.sysfs()));
    if (args_.has("listen")) service_.emplace(tool);

    Storage::Files files = files_of(tool);
    if (files.history) mention_network_history(*files.history, tool.log);
    storage_.emplace(std::move(files));

    has_seen_a_fabric_ = access(memory_path(0).c_str(), F_OK) == 0;
    if (args_.has("cables")) cables_.emplace(tool, storage_->path_beside(".cables"));
}

void Collector::reload(const CommandLine& command_line) {
    const CommandLine before = std::exchange(tool_.args, command_line);
    const Result<void> outcome = capture([&] {
        complete_options(tool_);
        for (const char* name : lasting_options) {
            if (args_.value(name) != before.value(name))
                fail({Cause::usage, fmt::format("--{} changes only with a restart", name)});
        }
        if (!args_.has("interval")) fail({Cause::usage, "--interval is missing"});

        CollectorOptions options(tool_);
        static_cast<void>(tool_.access());
        std::optional<CableLog> cables;
        if (args_.has("cables")) cables.emplace(tool_, storage_->path_beside(".cables"));
        if (service_) service_->configure();

        sampler_.reset();
        options_ = std::move(options);
        cables_.reset();
        if (cables) cables_.emplace(std::move(*cables));
    });

    if (!outcome) tool_.args = before;
    tool_.log.notice(outcome ? "the settings were read again"
                             : outcome.error().message + "; the settings stay as they were");
}

std::string Collector::memory_path(std::size_t subnet) const {
    const std::string ending = subnet == 0 ? ".subnet" : fmt::format(".{}.subnet", options_.subnets[subnet].name);
    if (storage_->path_beside(ending).empty() || args_.has("db") || !args_.has("textfile"))
        return storage_->path_beside(ending);
    return *args_.value("textfile") + ending;
}

// A host that has had a fabric and lost its link is not such a host.
bool Collector::has_only_roce() const {
    const auto names_a_port = [](const WatchOptions& subnet) { return subnet.port.has_value(); };
    if (has_seen_a_fabric_ || args_.has("Ca") || std::ranges::any_of(options_.subnets, names_a_port)) return false;

    const auto inventory = read_inventory(tool_.sysfs(), "");
    if (!inventory || !inventory->errors.empty()) return false;

    const std::vector<LocalPort> ports = inventory->data_ports();
    const auto is_infiniband = [](const LocalPort& port) { return port.has_subnet(); };
    const auto is_up_elsewhere = [](const LocalPort& port) { return !port.has_subnet() && port.is_up(); };
    const auto is_on_a_subnet = [](const LocalPort& port) { return port.has_subnet() && port.is_up(); };
    return !ports.empty() &&
           (std::ranges::none_of(ports, is_infiniband) ||
            (std::ranges::any_of(ports, is_up_elsewhere) && std::ranges::none_of(ports, is_on_a_subnet)));
}

// The drivers may load after the collector has started, so this is asked for each sample.
void Collector::prepare_sampler() {
    const bool has_fabric = options_.scope.fabric && !has_only_roce();
    if (sampler_ && has_fabric == scope_.fabric) return;

    scope_ = {options_.scope.local || !has_fabric, has_fabric};
    if (options_.scope.fabric && !has_fabric && !options_.scope.local && (tool_.json() || args_.has("csv")))
        tool_.log.notice("this host is on no InfiniBand subnet, so these are its own ports");

    SamplerOptions wanted;
    if (scope_.local) wanted.local = {args_.value("host").value_or(host_name()), options_.local_ports};
    for (std::size_t at = 0; has_fabric && at < options_.subnets.size(); ++at) {
        WatchOptions& subnet = wanted.subnets.emplace_back(options_.subnets[at]);
        subnet.memory_path = memory_path(at);
        subnet.reads_routes = storage_->has_history() && !args_.has("skip-routes");
    }
    sampler_.emplace(tool_.access(), options_.names, std::move(wanted));
}

void Collector::take_sample() {
    prepare_sampler();
    sample_and_write();
    malloc_trim(0);
    if (service_) service_->publish_findings();  // once the sample's memory is free
    malloc_trim(0);
}

void Collector::sample_and_write() {
    const Instant deadline = Clock::now() + options_.time_limit;
    Sample sample = sampler_->take(deadline);
    has_seen_a_fabric_ = has_seen_a_fabric_ || !sample.subnets.empty();

    const PortSelector* local_ports = scope_.local ? &options_.local_ports : nullptr;
    const bool has_new_cables = cables_ && cables_->refresh(sample, *sampler_, local_ports, deadline);
    const std::vector<CableGauges> gauges = cables_ ? cables_->gauges_for(sample) : std::vector<CableGauges>();
    malloc_trim(0);

    const Recorder::Booked booked = storage_->record(sample, options_.remember);
    malloc_trim(0);  // each step leaves many small blocks, which the large ones of the next cannot use

    // First, so that a run that is killed has published no total that the next one does not know.
    std::vector<Result<void>> outputs{booked.stored, storage_->save_books()};
    if (booked.stored) store_the_rest(sample, has_new_cables ? gauges : std::vector<CableGauges>(), outputs);
    for (SubnetWatch& watch : sampler_->watches()) watch.remember(sample, static_cast<bool>(booked.stored));

    MetricsInput metrics{
        sample,  booked.totals, booked.vanished,    scope_, static_cast<bool>(booked.stored), args_.has("lean"),
        nullptr, gauges,        booked.fabric_names};
    if (scope_.fabric && (service_ || args_.has("textfile")))
        metrics.isolations = open_isolations(service_ ? service_->checks() : args_, tool_.log);
    if (service_) {
        metrics.diagnosis = &service_->examine({sample, booked, *storage_, *sampler_, options_.names, local_ports,
                                                cables_ ? &cables_->survey() : nullptr, metrics.isolations});
    }
    if (service_ || args_.has("textfile"))
        metrics.acknowledged = acknowledged_ports(
            acknowledgements_in_force(service_ ? service_->checks() : args_, tool_.log), metrics.diagnosis);

    if (service_) service_->publish_metrics(metrics);
    for (SubnetWatch& watch : sampler_->watches()) service_ ? watch.keep_unless_changed(sample) : watch.close();

    if (args_.has("textfile")) outputs.push_back(write_textfile(metrics));
    if (args_.has("csv")) write_sample_csv(tool_, sample, booked.totals);

    // Tidy even if storing failed: the disk may be full. A lock would only be waited for again.
    if (storage_->is_open() && (booked.stored || booked.stored.error().cause != Cause::busy)) {
        const Retention retention = service_ && !storage_->has_history() ? service_->retention() : options_.retention;
        outputs.push_back(storage_->recorder().tidy(retention, std::max(deadline, Clock::now() + milliseconds(100))));
    }

    report(sample, outputs, deadline);
    write_sample_json(tool_, sample, booked, args_.has("interval"));
}

// Only what is safely stored may be cleared.
void Collector::store_the_rest(Sample& sample, const std::vector<CableGauges>& new_gauges,
                               std::vector<Result<void>>& outputs) {
    if (!new_gauges.empty()) outputs.push_back(storage_->recorder().record(new_gauges));

    for (SubnetWatch& watch : sampler_->watches()) {
        if (args_.has("clear-saturating") && watch.is_in(sample))
            outputs.push_back(storage_->recorder().record(watch.clear_nearly_full(sample)));
    }
}

Result<void> Collector::write_textfile(const MetricsInput& input) const {
    ReplacementFile file(*args_.value("textfile"), ReplacementFile::Readers::others_too);
    MetricWriter metrics([&](std::string_view text) { file.write(text); });
    write_metrics(metrics, input);
    return file.commit();
}

// The status is the last sample's, unless an earlier one was not kept.
void Collector::report(const Sample& sample, const std::vector<Result<void>>& outputs, Instant deadline) {
    tool_.status = 0;
    for (const Problem& problem : sample.problems) tool_.report(problem);
    if (sample.ports.empty() && !sample.problems.empty() && Clock::now() < deadline) tool_.status = new_tool.failure;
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

}  // namespace diag::cli

#include "render/metrics.hpp"

#include <fmt/format.h>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "render/metric_series.hpp"

namespace diag {
namespace {

using Part = Problem::Part;

void write_run(MetricWriter& out, const Sample& sample, Scope scope, bool stored) {
    std::vector<std::pair<Part, std::string_view>> collectors;
    if (scope.local) collectors.emplace_back(Part::local, "local");
    if (scope.fabric)
        collectors.insert(collectors.end(),
                          {{Part::discovery, "ibnetdiscover"}, {Part::switches, "switch"}, {Part::adapters, "hca"}});
    const auto write = [&](const char* name, const char* help, const auto& value_for) {
        out.family(fmt::format("infiniband_exporter_{}", name), help);
        for (const auto& [part, label] : collectors) out.add(metric_labels({{"collector", label}}), value_for(part));
    };
    const auto problems = [&](Part part, bool timeouts) {
        return static_cast<std::uint64_t>(std::ranges::count_if(sample.problems, [&](const Problem& problem) {
            return problem.part == part &&
                   (problem.error.cause == Cause::timeout || problem.error.cause == Cause::deadline) == timeouts;
        }));
    };
    const auto in_seconds = [](milliseconds span) { return static_cast<double>(span.count()) / 1000; };
    write("last_execution", "When the last run began, in seconds since 1970",
          [&](Part) { return in_seconds(sample.time.time_since_epoch()); });
    write("collector_duration_seconds", "How long the last run took to read",
          [&](Part) { return in_seconds(sample.duration); });
    write("collect_errors", "Failures in the last run, other than timeouts",
          [&](Part part) { return problems(part, false); });
    write("collect_timeouts", "Nodes and devices that did not answer in the last run",
          [&](Part part) { return problems(part, true); });
    write("store_errors", "1 if the last sample could not be stored", [&](Part) { return stored ? 0 : one; });
    if (!scope.fabric) return;
    out.family("infiniband_exporter_topology_age_seconds",
               "0, unless the subnet manager was busy and the last known topology had to do");
    out.add(metric_labels({{"collector", "ibnetdiscover"}}),
            in_seconds(std::max(sample.time - sample.topology_time.value_or(sample.time), milliseconds(0))));
}

void write_findings(MetricWriter& out, const Diagnosis& diagnosis) {
    std::map<std::pair<std::string_view, std::string_view>, std::uint64_t> counts;
    for (const std::string_view check : diagnosis.checked) {
        for (const Severity severity : {Severity::note, Severity::warning, Severity::critical})
            counts[{check, name_of(severity)}] = 0;
    }
    for (const Finding& finding : diagnosis.findings)
        ++counts[{finding.check, finding.acknowledged ? "acknowledged" : name_of(finding.severity)}];
    out.family("infiniband_findings", "How many findings each check has for the last sample");
    for (const auto& [key, count] : counts)
        out.add(metric_labels({{"check", key.first}, {"severity", key.second}}), count);
}

void write_cable_gauges(MetricWriter& out, std::span<const CableGauges> cables, bool local) {
    const auto each = [&](const char* name, const char* help,
                          const std::function<void(const CableEnd&, const Module&, const std::string&)>& add) {
        out.family(fmt::format("{}_cable_{}", local ? "rdma" : "infiniband", name), help);
        const Module none;
        for (const CableGauges& cable : cables) {
            if (cable.port.is_local() == local)
                add(*cable.told, cable.told->module ? *cable.told->module : none, labels_of(cable.port));
        }
    };
    each("info", "The module in the port", [&](const CableEnd&, const Module& module, const std::string& labels) {
        if (!module.serial.empty())
            out.add(with_label(with_label(with_label(labels, "vendor", module.vendor), "part", module.part), "serial",
                               module.serial),
                    one);
    });
    each("temperature_celsius", "The module's temperature",
         [&](const CableEnd&, const Module& module, const std::string& labels) {
             if (module.celsius) out.add(labels, *module.celsius);
         });
    for (const auto light : {&Lane::receive_mw, &Lane::transmit_mw}) {
        each(light == &Lane::receive_mw ? "receive_power_watts" : "transmit_power_watts", "A lane's light",
             [&](const CableEnd&, const Module& module, const std::string& labels) {
                 for (std::size_t lane = 0; lane < module.lanes.size(); ++lane) {
                     if (const auto mw = module.lanes[lane].*light)
                         out.add(with_label(labels, "lane", std::to_string(lane + 1)), *mw / 1000);
                 }
             });
    }
    each("error_ratio", "The bit error rate since the port's counters were cleared",
         [&](const CableEnd& end, const Module&, const std::string& labels) {
             for (const auto& [kind, rate] :
                  {std::pair{"raw", end.ber.raw}, {"effective", end.ber.effective}, {"symbol", end.ber.symbol}}) {
                 if (rate) out.add(with_label(labels, "kind", kind), *rate);
             }
         });
}

// As ports of a sample, so that they keep their names and their cables.
std::vector<PortSample> stand_ins(const MetricsInput& input) {
    std::map<Guid, const PortFacts*> nodes;
    for (const Vanished& port : input.vanished) nodes[port.id.guid] = &port.facts;
    for (const PortSample& port : input.sample.ports) {
        if (!input.vanished.empty()) nodes[port.id.guid] = &port.facts;
    }
    std::vector<PortSample> ports;
    for (const Vanished& port : input.vanished) {
        PortSample& entry = ports.emplace_back(PortSample{port.id, port.facts, PortSample::Outcome::silent});
        const auto peer = nodes.find(port.facts.peer_guid);
        if (peer == nodes.end()) continue;
        entry.peer_type = peer->second->node_type;
        entry.peer_lid = peer->second->lid;
    }
    return ports;
}

}  // namespace

std::string labels_of(const PortId& id) {
    const std::string number = std::to_string(id.number);
    return id.is_local() ? metric_labels({{"device", id.device}, {"port", number}})
                         : metric_labels({{"guid", to_string(id.guid)}, {"port", number}});
}

std::string with_label(std::string labels, std::string_view name, std::string_view value) {
    labels.back() = ',';
    return labels + metric_labels({{name, value}}).substr(1);
}

void write_health(MetricWriter& out, const std::string& prefix, std::span<const Series> all, bool lean) {
    out.family(prefix + "_port_answered", "1 if the port's counters could be read in the last run");
    for (const Series& series : all) {
        const bool answered = series.was_read() && series.port->has_counters();
        if (series.totals != nullptr && !(lean && answered)) out.add(series.labels, answered ? one : 0);
    }
    out.family(prefix + "_port_resets_total", "Samples in which one of the port's counters had dropped");
    for (const Series& series : all) {
        if (series.was_read() && !(lean && series.totals->resets == 0)) out.add(series.labels, series.totals->resets);
    }
    out.family(prefix + "_port_saturated",
               "Present while a counter is stuck at its top, so that its growth is unknown");
    for (const Series& series : all) {
        for (const CounterSpec& spec : all_counters()) {
            const auto reading = series.port->counters[spec.id];
            if (reading && reading->saturated()) out.add(with_label(series.labels, "counter", spec.name), one);
        }
    }
}

void write_metrics(MetricWriter& out, const MetricsInput& input) {
    const std::vector<PortSample> gone = stand_ins(input);
    std::vector<Series> all;
    all.reserve(input.sample.ports.size() + gone.size());
    for (const PortSample& port : input.sample.ports)
        all.push_back({&port, &input.totals[all.size()], labels_of(port.id)});
    for (const PortSample& port : gone) all.push_back({&port, nullptr, labels_of(port.id)});
    const auto fabric =
        std::ranges::stable_partition(all, [](const Series& series) { return series.port->id.is_local(); });
    const auto adapters = std::ranges::stable_partition(
        fabric, [](const Series& series) { return kind_of(series.port->facts) == "switch"; });

    write_run(out, input.sample, input.scope, input.stored);
    if (input.diagnosis != nullptr) write_findings(out, *input.diagnosis);
    write_local(out, {all.begin(), fabric.begin()});
    write_fabric_kind(out, {fabric.begin(), adapters.begin()}, input.lean);
    write_fabric_kind(out, {adapters.begin(), all.end()}, input.lean);
    write_health(out, "infiniband", {fabric.begin(), all.end()}, input.lean);
    for (const bool local : {true, false}) write_cable_gauges(out, input.cables, local);
}

void PublishedTotals::add_text(std::string_view piece) {
    unfinished_line_ += piece;
    const std::size_t end = unfinished_line_.rfind('\n') + 1;
    for (const std::string_view line : split(std::string_view(unfinished_line_).substr(0, end), '\n')) {
        const std::size_t blank = line.rfind(' ');
        const auto total = parse_decimal(line.substr(blank + 1));
        if (total > 0U && line.find("_total{") != std::string_view::npos)
            by_series_[stable_hash(line.substr(0, blank))] = *total;
    }
    unfinished_line_.erase(0, end);
}

Totals PublishedTotals::of(const PortSample& port) const {
    const auto find = [&, labels = labels_of(port.id)](const std::string& name) {
        const auto found = by_series_.find(stable_hash(name + labels));
        return found == by_series_.end() ? 0 : found->second;
    };
    Totals totals{.resets = find(port.id.is_local() ? "rdma_port_resets_total" : "infiniband_port_resets_total")};
    for (const CounterSpec& spec : all_counters()) {
        totals.standard.set(spec.id, {find(port.id.is_local() ? fmt::format("rdma_{}{}_total", local_name(spec),
                                                                            spec.unit == Unit::data ? "_bytes" : "")
                                                              : fabric_total_name(kind_of(port.facts), spec))});
    }
    for (const NamedCounter& counter : port.driver)
        totals.driver.push_back(find("rdma_" + metric_name_part(counter.name) + "_total"));
    return totals;
}

bool tells_of_store_errors(std::string_view start) {
    return std::ranges::any_of(split(start, '\n'), [](std::string_view line) {
        return line.starts_with("infiniband_exporter_store_errors{") && line.ends_with(" 1");
    });
}

}  // namespace diag

#include "query/counters/captured_scan.hpp"

namespace diag {
namespace {

using Readings = std::map<PortId, const CounterSet*>;

Readings readings_in(const Snapshot& snapshot) {
    Readings readings;
    for (const Activity& each : snapshot.activity) {
        if (!each.from_history && !each.port.id.is_local() && each.port.outcome == PortSample::Outcome::read)
            readings.emplace(each.port.id, &each.port.counters);
    }
    return readings;
}

// As a switch sums them: a counter sticks at its highest value.
void add_to(CounterSet& sum, const CounterSet& counters) {
    for (const CounterSpec& spec : all_counters()) {
        auto reading = counters[spec.id];
        if (!reading) continue;
        const Reading so_far = sum[spec.id].value_or(Reading{0, reading->width});
        reading->width = std::max(reading->width, so_far.width);
        reading->raw = so_far.raw + std::min(reading->raw, all_ones(reading->width) - so_far.raw);
        sum.set(spec.id, *reading);
    }
}

std::optional<PortReport> report_on(PortRef at, const CounterSet& counters, const ScanOptions& options) {
    PortReport report{at, counters};
    if (!options.traffic_only) report.exceeded = options.rules.exceeded(counters);
    return options.traffic_only || !report.exceeded.empty() ? std::optional(std::move(report)) : std::nullopt;
}

void scan_node(const Topology& topology, NodeIndex index, const Readings& readings, bool is_explained,
               const ScanOptions& options, Scan& scan) {
    const Node& node = topology.nodes[index];
    const auto first = std::ssize(scan.reports);
    CounterSet sum;

    for (PortNumber number = 1; number <= node.port_count(); ++number) {
        const PortRef at{index, number};
        const auto found = readings.find(id_of(topology, at));
        if (found == readings.end() && !is_swept(topology, at)) continue;

        ++scan.ports_checked;
        if (found == readings.end()) {
            ++scan.failed_queries;
            if (!is_explained) scan.failures.emplace(at, Error{Cause::not_found, "the capture has no counters for it"});
            continue;
        }

        add_to(sum, *found->second);
        if (auto report = report_on(at, *found->second, options)) scan.reports.push_back(std::move(*report));
    }

    if (!node.is_switch() || options.traffic_only) return;
    if (auto report = report_on({index, all_ports}, sum, options))
        scan.reports.insert(scan.reports.begin() + first, std::move(*report));
}

// The ports of a device follow each other.
PortRef add_local_port(Topology& topology, const PortSample& port) {
    std::vector<Node>& nodes = topology.nodes;
    if (nodes.empty() || nodes.back().description != port.facts.name)
        nodes.push_back({NodeInfo::of(NodeType::adapter, 0, port.facts.node_guid), port.facts.name});
    Node& node = nodes.back();
    node.info.write(NodeInfo::port_count_field, std::max(node.port_count(), port.id.number));
    node.ports.resize(node.port_count() + 1U);
    Port& added = node.ports[port.id.number] = {.guid = port.facts.guid, .rate = port.rate};
    if (port.local) {
        added.lid = port.local->usable_lid();
        added.rate = port.local->rate;
        added.info.emplace().write(PortInfo::state_field, static_cast<unsigned>(port.local->state));
        added.info->write(PortInfo::physical_state_field, static_cast<unsigned>(port.local->physical_state));
    }
    return {static_cast<NodeIndex>(nodes.size() - 1), port.id.number};
}

std::optional<Error> why_not_offline(const ScanOptions& options) {
    if (options.clear_errors || options.clear_traffic)
        return Error{Cause::usage, "the counters of a capture cannot be cleared", "Run this on the live fabric"};
    if (options.details)
        return Error{Cause::unsupported, "a capture does not keep the reasons for discards and receive errors",
                     "Ask for those on the live fabric"};
    return std::nullopt;
}

}  // namespace

Result<CapturedScan> scan_captured_errors(const Snapshot& snapshot, const Topology& topology,
                                          const ScanOptions& options) {
    if (const auto refusal = why_not_offline(options)) return *refusal;
    const Readings readings = readings_in(snapshot);
    if (readings.empty())
        return Error{Cause::not_found, "the capture has no counters of the fabric", "Take it again, with counters"};

    CapturedScan result;
    std::set<NodeIndex> explained;
    for (const Problem& problem : snapshot.counter_problems) {
        const auto node = problem.part == Problem::Part::local ? std::nullopt : topology.find(problem.node_guid);
        if (!node || !options.covers(topology, *node)) continue;
        explained.insert(*node);
        result.problems.push_back(problem);
    }
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        if (!options.covers(topology, index)) continue;
        ++result.scan.nodes_checked;
        scan_node(topology, index, readings, explained.contains(index), options, result.scan);
    }
    if (result.scan.ports_checked != 0 && result.scan.failed_queries == result.scan.ports_checked)
        return Error{Cause::not_found, "the capture has no counters of these nodes"};
    return result;
}

Result<CapturedScan> scan_captured_host(const Snapshot& snapshot, Topology& topology, const ScanOptions& options) {
    if (const auto refusal = why_not_offline(options)) return *refusal;
    topology.source = Topology::Source::sysfs;

    Scan scan;
    for (const Activity& each : snapshot.activity) {
        if (each.from_history || !each.port.id.is_local() || each.port.id.number > max_port_number) continue;
        PortReport report{add_local_port(topology, each.port), each.port.counters};
        ++scan.ports_checked;
        if (!each.port.has_counters()) {
            ++scan.failed_queries;
            scan.failures.emplace(report.at, Error{Cause::not_found, "the capture has no counters for it"});
            continue;
        }

        if (!options.traffic_only) {
            report.exceeded = options.rules.exceeded(report.counters);
            report.driver = troubles_among(each.port.driver);
        }
        if (options.traffic_only || !report.exceeded.empty() || !report.driver.empty())
            scan.reports.push_back(std::move(report));
    }

    if (scan.failed_queries == scan.ports_checked)
        return Error{Cause::not_found, "the capture has no counters", "Take it again, with counters"};
    scan.nodes_checked = topology.nodes.size();
    return CapturedScan{std::move(scan)};
}

}  // namespace diag

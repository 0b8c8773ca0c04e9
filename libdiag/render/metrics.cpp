#include "render/metrics.hpp"

#include <algorithm>
#include <map>

#include "render/metric_sources.hpp"

namespace diag {
namespace {

std::string labels_of(const PortId& id, std::string_view fabric) {
    const std::string number = std::to_string(id.number);
    return id.is_local() ? metric_labels({{"device", id.device}, {"port", number}})
                         : metric_labels({{"guid", to_string(id.guid)}, {"port", number}, {"fabric", fabric}});
}

std::string_view fabric_of(const MetricsInput& input, std::size_t subnet) {
    return subnet < input.fabric_names.size() ? input.fabric_names[subnet] : std::string_view();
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
        entry.subnet = port.subnet;
        entry.peer_type = port.peer_type;

        const auto peer = nodes.find(port.facts.peer_guid);
        if (peer == nodes.end()) continue;
        entry.peer_type = peer->second->node_type;
        entry.peer_lid = peer->second->lid;
    }
    return ports;
}

}  // namespace

void write_metrics(MetricWriter& out, const MetricsInput& input) {
    const std::vector<PortSample> gone = stand_ins(input);
    std::vector<Series> all;
    all.reserve(input.sample.ports.size() + gone.size());
    const auto add = [&](const PortSample& port, const Totals* totals) {
        const std::string_view fabric = fabric_of(input, port.subnet);
        all.push_back({&port, totals, labels_of(port.id, fabric), fabric});
    };
    for (const PortSample& port : input.sample.ports) add(port, &input.totals[all.size()]);
    for (const PortSample& port : gone) add(port, nullptr);

    std::vector<CableSeries> local_cables;
    std::vector<CableSeries> fabric_cables;
    for (const CableGauges& cable : input.cables)
        (cable.port.is_local() ? local_cables : fabric_cables)
            .push_back({cable.told, labels_of(cable.port, fabric_of(input, cable.subnet))});

    const auto fabric =
        std::ranges::stable_partition(all, [](const Series& series) { return series.port->id.is_local(); });
    const auto adapters = std::ranges::stable_partition(
        fabric, [](const Series& series) { return series.port->facts.node_type == NodeType::switch_node; });
    const std::map<Ports, PortGroup> groups{
        {Ports::local, {{all.begin(), fabric.begin()}, local_cables}},
        {Ports::fabric, {fabric, fabric_cables, input.lean, &input.acknowledged}},
        {Ports::switches, {{fabric.begin(), adapters.begin()}, {}, input.lean}},
        {Ports::adapters, {adapters, {}, input.lean}},
    };

    for (const Metric& metric : all_metrics()) {
        MetricOutput output(out, metric);
        if (const auto* source = std::get_if<SampleSource>(&metric.source)) (*source)(output, input);
        if (const auto* source = std::get_if<PortSource>(&metric.source))
            source->write(output, groups.at(source->ports));
    }
}

void write_metrics(MetricWriter& out, const MeshResult& result) {
    for (const Metric& metric : all_metrics()) {
        MetricOutput output(out, metric);
        if (const auto* source = std::get_if<MeshSource>(&metric.source)) (*source)(output, result);
    }
}

}  // namespace diag

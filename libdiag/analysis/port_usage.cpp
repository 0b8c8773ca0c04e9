#include "analysis/port_usage.hpp"

#include <algorithm>

namespace diag {
namespace {

PortNumber exit_for(const UnicastTable& table, unsigned lid) {
    return lid < table.size() ? table[lid] : ForwardingBlock::no_route;
}

bool differ_by_at_most_one(const std::vector<unsigned>& loads) {
    return loads.empty() || std::ranges::max(loads) - std::ranges::min(loads) <= 1;
}

}  // namespace

std::vector<RoutedPort> routed_ports(const Topology& topology) {
    std::vector<RoutedPort> ports;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (PortNumber number = 1; number <= node.last_end_port(); ++number) {
            if (node.lid(number).is_unicast() && !node.is_further_plane(number))
                ports.push_back({{index, number}, node.lid(number), 1U << node.ports[number].lmc.value_or(0)});
        }
    }
    return ports;
}

std::vector<RoutedPort> routed_through(const UnicastTable& table, PortNumber port,
                                       const std::vector<RoutedPort>& destinations) {
    std::vector<RoutedPort> found;
    std::ranges::copy_if(destinations, std::back_inserter(found), [&](const RoutedPort& to) {
        for (unsigned path = 0; path < to.lid_count; ++path) {
            if (exit_for(table, to.base.value + path) == port) return true;
        }
        return false;
    });
    return found;
}

SwitchUsage usage_of(const Topology& topology, NodeIndex index, const UnicastTable& table,
                     const std::vector<RoutedPort>& destinations) {
    std::vector<unsigned> loads(ForwardingBlock::no_route + 1U);
    for (const RoutedPort& to : destinations) {
        for (unsigned path = 0; path < to.lid_count; ++path) ++loads[exit_for(table, to.base.value + path)];
    }

    SwitchUsage usage;
    const Node& node = topology.nodes[index];
    for (PortNumber number = 1; number <= node.port_count(); ++number) {
        const Port& port = node.ports[number];
        if (loads[number] == 0 && !port.is_linked()) continue;

        ++usage.ports_in_use;
        usage.lids += loads[number];
        const bool serves_its_host = port.peer && !topology.nodes[port.peer->node].is_switch() &&
                                     loads[number] == 1U << topology.port(*port.peer).lmc.value_or(0);
        if (!serves_its_host) usage.ports.push_back({number, loads[number]});
    }
    return usage;
}

bool is_balanced(const SwitchUsage& usage, Evenness wanted) {
    constexpr unsigned most_ports_of_a_small_switch = 12;
    std::vector<unsigned> loads;
    std::ranges::transform(usage.ports, std::back_inserter(loads), &PortUsage::lids);
    if (differ_by_at_most_one(loads)) return true;
    if (wanted == Evenness::every_port || usage.ports_in_use <= most_ports_of_a_small_switch) return false;

    // What is left beside the busiest and the idle ports must be nothing, or the switch's other half.
    const unsigned most = std::ranges::max(loads);
    std::erase_if(loads, [&](unsigned load) { return load == 0 || load + 1 >= most; });
    const std::size_t half = usage.ports_in_use / 2;
    return loads.empty() || (loads.size() + 1 >= half && loads.size() <= half + 1 && differ_by_at_most_one(loads));
}

}  // namespace diag

#include "analysis/route_choices.hpp"

#include <algorithm>

#include "analysis/routing.hpp"
#include "analysis/tiers.hpp"

namespace diag {
namespace {

std::map<NodeIndex, std::vector<Lid>> host_lids_by_switch(const Topology& topology) {
    std::map<NodeIndex, std::vector<Lid>> lids;
    for (const auto& planes : every_host_port(topology)) {
        for (const PortRef at : planes) {
            if (const auto leaf = topology.switch_behind(at))
                lids[*leaf].push_back(topology.nodes[at.node].lid(at.port));
        }
    }
    return lids;
}

// Each with the switch that it leads to.
using PortsUp = std::vector<std::pair<PortNumber, NodeIndex>>;

std::vector<PortsUp> ports_up(const Topology& topology) {
    const std::vector<unsigned> tiers = tiers_of(topology);
    std::vector<PortsUp> all(tiers.size());
    for (NodeIndex node = 0; node < tiers.size(); ++node) {
        for (PortNumber number = 1; number <= topology.nodes[node].port_count() && tiers[node] != 0; ++number) {
            const auto next = topology.switch_behind({node, number});
            if (next && tiers[*next] > tiers[node]) all[node].emplace_back(number, *next);
        }
    }
    return all;
}

}  // namespace

std::vector<std::vector<EqualUplinks>> equal_uplinks(const Topology& topology, const UnicastTables& tables) {
    const std::vector<PortsUp> up = ports_up(topology);
    std::vector<std::vector<EqualUplinks>> all(up.size());

    std::vector<PortNumber> ports;
    for (const auto& [goal, lids] : host_lids_by_switch(topology)) {
        const auto hops = switch_hops_from(topology, {goal});
        for (NodeIndex node = 0; node < up.size(); ++node) {
            ports.clear();
            for (const auto& [number, next] : up[node]) {
                if (hops[next] < hops[node]) ports.push_back(number);
            }
            if (ports.size() < 2 || !tables[node]) continue;

            auto set = std::ranges::find(all[node], ports, &EqualUplinks::ports);
            if (set == all[node].end()) set = all[node].insert(set, {ports, {}});
            for (const Lid lid : lids) {
                if (lid.value < tables[node]->size()) ++set->destinations[(*tables[node])[lid.value]];
            }
        }
    }
    return all;
}

}  // namespace diag

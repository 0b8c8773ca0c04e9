// The pattern of a rail-optimized fabric: the hosts of a rack have each of their adapters on the same leaf.
#pragma once

#include <set>

#include "model/hosts.hpp"

namespace diag {

// Leaves that serve the same hosts.
struct Rack {
    std::set<NodeIndex> leaves{};  // of a switch with planes, the first ASIC
    std::vector<const Host*> hosts{};
};

struct StrayPlug {
    const Host* host;
    PortRef adapter;
    NodeIndex leaf, wanted;
    bool is_in_its_rack;
};

struct RailLayout {
    std::vector<Rack> racks;       // none unless most of their hosts show the pattern
    std::set<const Host*> judged;  // those with enough neighbours that name their devices alike
    std::vector<StrayPlug> strays;
};

RailLayout rail_layout(const Topology& topology, const Hosts& hosts, const NameMap& names);

// The ports of two hosts that are of one rail: those with the same device name, or those at the same place in the order
// of their names if the hosts name them differently. A single port goes with each of the other's.
std::vector<std::pair<PortRef, PortRef>> pairs_by_rail(const Topology& topology, const NameMap& names,
                                                       std::vector<PortRef> from, std::vector<PortRef> to);

}  // namespace diag

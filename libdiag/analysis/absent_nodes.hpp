// Puts the hosts and switches that are down for now back where they belong.
#pragma once

#include "model/hosts.hpp"
#include "model/plan.hpp"
#include "model/sample.hpp"

namespace diag {

struct KnownEnd {
    Guid node_guid{};  // none if a plan names a node that is not on the fabric
    std::string name{};
    PortNumber port = 0;  // 0 if any will do
    bool is_switch = false;
    Guid port_guid{};

    // Made from the name, if the node's own is not known.
    [[nodiscard]] Guid guid_or_stand_in() const;
};
using KnownCables = std::vector<std::pair<KnownEnd, KnownEnd>>;

KnownCables cables_in(const Topology& topology, const NameMap& names);
KnownCables cables_in(const std::map<PortId, PortFacts>& ports);

// For a history's ports, or those that have vanished.
template <class PortWithFacts>
KnownCables cables_in(std::vector<PortWithFacts> ports) {
    std::map<PortId, PortFacts> by_id;
    for (PortWithFacts& port : ports) by_id.emplace(port.id, std::move(port.facts));
    return cables_in(by_id);
}

// The plan must have been matched. A row is left out if nothing tells whether its missing node is a host or a switch.
KnownCables cables_in(const Plan& plan, const Topology& topology, const NameMap& names, const HostNamer& namer);

// Adds the cables whose ports are free, with stand-ins for their nodes. A host that has been moved stays where it is.
void add_absent_nodes(Topology& topology, const KnownCables& cables, const NameMap& names, const HostNamer& namer);

}  // namespace diag

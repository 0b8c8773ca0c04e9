#include "checks/subnet/subnet_evidence.hpp"

namespace diag::checks {
namespace {

// The node that was found first under this GUID: a switch itself, or else the cable to it.
std::optional<Place> first_holder(const SubnetEvidence& fabric, Guid guid) {
    const auto index = fabric.topology.find(guid);
    if (!index) return std::nullopt;

    const Node& node = fabric.topology.nodes[*index];
    if (node.is_switch()) return fabric.node(*index).place();
    for (const Port& port : node.ports) {
        if (port.peer) return fabric.port(*port.peer).place();
    }
    return std::nullopt;
}

void judge_duplicate_guid(const SubnetEvidence& fabric, Report& report) {
    AddressHolders holders;
    for (const SeenPort& port : addressed_ports(fabric)) {
        const Guid guid = port.near().guid;
        report.judged_unless(port, unless(guid || port.at.port == 0, Missing::address));
        if (guid) holders[guid.value].push_back(port.at);
    }
    auto shared = shared_addresses(fabric, holders);

    // A second node with a known GUID cannot be entered, so its place is the port that faces it.
    for (const Gap& gap : fabric.topology.gaps) {
        if (gap.kind != Gap::Kind::duplicate_guid) continue;

        std::vector<Place>& places = shared[gap.claimed.value];
        places.push_back(fabric.port({gap.node, *gap.port}).place());
        if (const auto first = first_holder(fabric, gap.claimed); first && places.size() == 1) places.push_back(*first);
    }

    for (const auto& [guid, places] : shared)
        report.add({.severity = Severity::critical,
                    .places = places,
                    .evidence = "more than one node has GUID " + to_string(Guid{guid}),
                    .next_step = "Give the node behind the first of these ports a GUID of its own",
                    .subject = to_string(Guid{guid})});
}

}  // namespace

extern const Check duplicate_guid{
    .name = "duplicate-guid",
    .title = "duplicate GUIDs",
    .subjects = Subject::ports,
    .finds = "two nodes or ports share a GUID",
    .trigger = "One GUID answers at two places.",
    .causes = "Firmware was burnt from another card's image.",
    .remedy = "Give one of them a GUID of its own.",
    .judge = judge_duplicate_guid,
};

}  // namespace diag::checks

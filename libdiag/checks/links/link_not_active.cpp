#include "checks/check.hpp"

namespace diag::checks {
namespace {

// The state of each cable that is up and not active.
std::map<PortRef, PortState> stuck_cables(const FabricEvidence& fabric, Report& report) {
    // Without a master every new link is stuck. A host that is short of rails gets port-down's finding.
    const bool is_explained =
        fabric.seen.lacks_master() || (!fabric.seen.whole && fabric.settings.find(expected_rails));

    std::map<PortRef, PortState> stuck;
    for (const SeenPort& cable : fabric.cables()) {
        const Port& worse = cable.near().is_stuck() ? cable.near() : cable.far();
        if (!worse.is_stuck()) {
            report.judged_unless(cable, unless(cable.near().info && cable.far().info, Missing::port_settings));
        } else if (report.judged_unless(cable, unless(!is_explained, Missing::other_finding))) {
            stuck.emplace(cable.at, worse.info->state());
        }
    }
    return stuck;
}

void judge_link_not_active(const FabricEvidence& fabric, Report& report) {
    const Topology& topology = fabric.topology;
    const std::map<PortRef, PortState> stuck = stuck_cables(fabric, report);
    std::map<NodeIndex, std::size_t> counts;
    for (const auto& [at, state] : stuck) {
        ++counts[at.node];
        ++counts[topology.port(at).peer->node];
    }

    // The links of a switch that the manager has not taken on are one finding.
    std::map<PortRef, Finding> grouped;
    for (const auto& [at, state] : stuck) {
        const NodeIndex other = topology.port(at).peer->node;
        const NodeIndex hub = counts[other] > counts[at.node] ? other : at.node;
        const std::size_t cabled =
            count_of(topology.nodes[hub].ports, [](const Port& port) { return port.peer.has_value(); });
        const bool together = counts[hub] > 2 && 2 * counts[hub] > cabled;

        Finding& finding = grouped[together ? PortRef{hub, 0} : at];
        if (together && finding.places.empty()) finding.places.push_back(fabric.node(hub).place());
        finding.places.push_back(
            with_figure(fabric.port(at).place(), together ? fmt::format("in state {}", name_of(state)) : ""));

        finding.severity = together ? Severity::critical : Severity::warning;
        finding.evidence = fmt::format("{} up, but in state {} instead of active, and so {} no traffic",
                                       together ? fmt::format("{} of its links are", counts[hub]) : "the link is",
                                       name_of(state), together ? "carry" : "carries");
        finding.facts = {PortState::active, state};
        finding.next_step = "Look for this port in the subnet manager's log, and make the manager sweep";
    }
    report.add_all(grouped);
}

}  // namespace

extern const Check link_not_active{
    .name = "link-not-active",
    .title = "link states",
    .subjects = Subject::cables,
    .finds = "a link is stuck in Init or Armed",
    .trigger = "The link is up, but one end is not active. It is critical if most of a switch's links are like that.",
    .causes = "The subnet manager has not swept yet, or refuses the port.",
    .remedy = "Look for the port in the subnet manager's log, and make it sweep.",
    .judge = judge_link_not_active,
};

}  // namespace diag::checks

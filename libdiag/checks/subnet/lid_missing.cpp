#include "checks/subnet/subnet_evidence.hpp"

namespace diag::checks {
namespace {

// The subnet manager gives a port its LID before it makes the link active, so a stuck link says the same.
bool has_a_stuck_link(const SeenPort& port) {
    const Node& node = port.fabric.node(port.at.node).node();
    return node.is_switch() ? std::ranges::any_of(node.ports, &Port::is_stuck) : port.near().is_stuck();
}

std::optional<Missing> missing_lid_evidence(const SeenPort& port) {
    if (!port.near().lid) return Missing::address;
    if (port.near().lid->is_unicast()) return std::nullopt;
    return unless(!port.fabric.seen.lacks_master() && !has_a_stuck_link(port), Missing::other_finding);
}

void judge_lid_missing(const SubnetEvidence& fabric, Report& report) {
    // A file that describes a fabric, as for a simulator, has 0 for every LID.
    const std::vector<SeenPort> ports = addressed_ports(fabric);
    const auto has_a_lid = [](const SeenPort& port) { return port.near().lid.value_or(Lid{}).is_unicast(); };
    if (fabric.is_saved() && std::ranges::none_of(ports, has_a_lid)) return report.cannot_run(Missing::address);

    Findings found;
    for (const SeenPort& port : ports) {
        const bool is_switch = port.at.port == 0;
        if (!is_switch && !port.near().is_linked()) continue;
        if (!report.judged_unless(port, missing_lid_evidence(port)) || has_a_lid(port)) continue;

        found.push_back({.places = {is_switch ? fabric.node(port.at.node).place() : port.place()},
                         .evidence = fmt::format("this {} is cabled but has no LID, so nothing can be sent to it",
                                                 is_switch ? "switch" : "port"),
                         .next_step = "Look for it in the subnet manager's log, and make the manager sweep"});
    }

    // So many have one cause, at the manager.
    if (found.size() > 3) found = {merged(found, fmt::format("{} cabled switches or ports have no LID", found.size()))};
    report.add(std::move(found));
}

}  // namespace

extern const Check lid_missing{
    .name = "lid-missing",
    .title = "missing LIDs",
    .subjects = Subject::ports,
    .finds = "a switch or a linked port has no LID",
    .trigger =
        "Its LID is 0 or no unicast LID, and neither a missing master nor a link that is stuck in Init explains that.",
    .causes = "The subnet manager has not configured it yet, cannot reach it, or has run out of LIDs.",
    .remedy = "Look for it in the subnet manager's log, and make the manager sweep.",
    .judge = judge_lid_missing,
};

}  // namespace diag::checks

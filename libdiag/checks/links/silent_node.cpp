#include "analysis/tiers.hpp"
#include "checks/check.hpp"
#include "checks/links/out_of_service.hpp"

namespace diag::checks {
namespace {

// Judged by the same port on the other leaves, or else by the nearest port of this one that has a cable.
bool probably_faces_a_switch(const Topology& topology, const std::vector<unsigned>& tiers, PortRef at) {
    if (!topology.nodes[at.node].is_switch()) return false;
    if (tiers[at.node] > 1) return true;

    std::vector<bool> votes;
    const auto vote = [&](NodeIndex node, int number) {
        const std::vector<Port>& ports = topology.nodes[node].ports;
        if (number < 1 || number >= std::ssize(ports)) return;
        if (const auto peer = ports[static_cast<std::size_t>(number)].peer)
            votes.push_back(topology.nodes[peer->node].is_switch());
    };

    for (NodeIndex node = 0; node < tiers.size(); ++node) {
        if (tiers[node] == 1) vote(node, at.port);
    }
    for (int distance = 1; votes.empty() && distance < max_port_number; ++distance) {
        vote(at.node, at.port + distance);
        if (votes.empty()) vote(at.node, at.port - distance);
    }
    return 2 * std::ranges::count(votes, true) > std::ssize(votes);
}

void judge_silent_node(const FabricEvidence& fabric, Report& report) {
    // Without the ports' states, a link that leads to a silent node looks like an empty port.
    for (const SeenPort& cable : fabric.cables())
        report.judged_unless(cable, unless(cable.near().info || cable.far().info, Missing::port_settings));

    const std::vector<unsigned> tiers = tiers_of(fabric.topology);
    std::map<std::pair<Guid, std::optional<PortRef>>, Finding> by_node;
    for (const Gap& gap : fabric.topology.gaps) {
        if (gap.kind != Gap::Kind::silent_peer) continue;
        const PortRef at{gap.node, *gap.port};
        if (!report.judged_unless(fabric.port(at), unless(gap.is_a_fault(), Missing::view))) continue;

        const auto behind = fabric.seen.behind(at);
        if (behind && is_left_to_link_disabled(fabric, {end_of(*behind->first, behind->second, fabric.names())}))
            continue;

        const Node* node = behind ? &behind->first->nodes[behind->second.node] : nullptr;
        const bool is_switch =
            node != nullptr ? node->is_switch() : probably_faces_a_switch(fabric.topology, tiers, at);
        std::string who = is_switch ? "what is behind, probably a switch," : "the node behind";
        if (node != nullptr) who = describe_place(*node, std::nullopt, fabric.names());

        // Switches that nobody can name are one finding.
        Finding& finding = by_node[{node != nullptr ? node->guid() : Guid{},
                                    is_switch || node != nullptr ? std::nullopt : std::optional(at)}];
        finding.places.push_back(fabric.port(at).place());
        finding.subject += identity_of(finding.places.back()[0]) + " ";  // what is behind is not always known
        if (behind) finding.places.back().push_back(end_of(*behind->first, behind->second, fabric.names()));

        finding.severity = is_switch ? Severity::critical : Severity::warning;
        finding.may_hide_adapters = is_switch;
        finding.evidence = fmt::format(
            "{} up, but {} does not answer",
            finding.places.size() == 1 ? "the link is" : fmt::format("{} links are", finding.places.size()), who);
        if (fabric.seen.may_have_a_scope)
            finding.evidence += ", or was outside a scope that ibdiagnet was given, which this file does not show";
        finding.next_step = is_switch ? "Check that switch on its console, and restart it"
                                      : "Check that node's driver, firmware and M_Key, or restart it";
    }
    report.add_all(by_node);
}

}  // namespace

extern const Check silent_node{
    .name = "silent-node",
    .title = "silent nodes",
    .subjects = Subject::cables,
    .finds = "a link is up, and the node behind it does not answer",
    .trigger =
        "The node was asked twice, and answers by no route. It is critical if the node is a switch. If neither the "
        "subnet manager nor an expected fabric can say which switches are silent, they are all reported in one "
        "finding.",
    .causes = "Its firmware or driver hangs, or it has an M_Key.",
    .remedy = "Check that node on its console, and restart it.",
    .judge = judge_silent_node,
};

}  // namespace diag::checks

#include "checks/check.hpp"

namespace diag::checks {
namespace {

void judge_link_lost(const FabricEvidence& fabric, Report& report) {
    const Topology& topology = fabric.topology;
    if (fabric.is_saved() && !fabric.snapshot.history && topology.lost_links.empty())
        return report.cannot_run(Missing::live_nodes);
    for (const SeenPort& cable : fabric.cables()) report.judged(cable);

    // A node that lost all its links at once is one finding.
    std::map<std::pair<Guid, PortRef>, Finding> grouped;
    for (const LostLink& link : topology.lost_links) {
        report.judged(fabric.port(link.at));

        const bool is_gone = link.peer_guid && !topology.find(link.peer_guid);
        Finding& finding = grouped[is_gone ? std::pair(link.peer_guid, PortRef{}) : std::pair(Guid{}, link.at)];
        finding.places.push_back(fabric.port(link.at).place());
        if (link.peer_guid)
            finding.places.back().push_back({fabric.names().find(link.peer_guid).value_or(link.peer_description),
                                             link.peer_guid, link.peer_guid, link.peer_port});

        const bool is_alone = finding.places.size() == 1;
        const std::string which = is_alone ? "this link" : fmt::format("{} links of one node", finding.places.size());
        finding.severity = link.peer_is_switch && !is_alone ? Severity::critical : Severity::warning;
        finding.evidence =
            link.since ? fmt::format("{} went down at {}, and did not come back", which, to_local_string(*link.since))
                       : which + " went down while the fabric was being read";
        finding.next_step = is_alone ? "Unless it was unplugged or a node was restarted, reseat or replace this cable"
                                     : "Unless that node was restarted, check its power";
        finding.facts = {PortState::active, PortState::down};
    }
    report.add_all(grouped);
}

}  // namespace

extern const Check link_lost{
    .name = "link-lost",
    .title = "lost links",
    .subjects = Subject::cables,
    .action = Action::reseat,
    .finds = "a link went down, and is still down",
    .trigger =
        "A link that was up at the start of the sweep, or in the history, is down now. It is critical if a whole "
        "switch has gone.",
    .causes = "Someone pulled the cable, a node restarted, or the link flaps.",
    .remedy = "Unless someone took the link down on purpose, reseat or replace the cable.",
    .judge = judge_link_lost,
};

}  // namespace diag::checks

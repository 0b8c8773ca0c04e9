#include "checks/subnet/subnet_evidence.hpp"

namespace diag::checks {
namespace {

struct EarlierManagers {
    std::map<Guid, std::pair<End, std::string>> all;  // by port GUID, each with its host
    bool had_a_standby = false;
};

EarlierManagers earlier_managers(const SubnetEvidence& fabric) {
    EarlierManagers earlier;
    if (fabric.seen.expected) {
        const Topology& then = fabric.seen.expected->topology;
        for (NodeIndex index = 0; index < then.nodes.size(); ++index) {
            const Node& node = then.nodes[index];
            for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
                if (node.ports[number].has_manager())
                    earlier.all[id_of(then, {index, number}).guid] = {end_of(then, index, fabric.names()),
                                                                      owner_of(fabric, node)};
            }
        }
        earlier.had_a_standby = earlier.all.size() > 1;
    }

    const HostNamer namer(fabric.snapshot.host_pattern);
    for (const Change& lost : fabric.seen.lost_managers) {
        const End node{.name = lost.facts.name, .guid = lost.port.guid};
        earlier.all.try_emplace(lost.port.guid, node, namer.owner_in(lost.facts.name, lost.facts.node_type));
        earlier.had_a_standby = earlier.had_a_standby || lost.kind == Change::Kind::standby_lost;
    }
    return earlier;
}

void judge_sm_standby(const SubnetEvidence& fabric, Report& report) {
    if (const auto why = missing_managers(fabric)) return report.not_judged(fabric, *why);
    if (fabric.seen.lacks_master()) return report.not_judged(fabric, Missing::other_finding);

    EarlierManagers earlier = earlier_managers(fabric);
    std::vector<std::string> running;
    bool all_answer = true;
    for (const auto& [at, info] : *fabric.seen.managers) {
        all_answer = all_answer && info;
        if (!info || !(info->is_master() || info->is_standby() || info->is_discovering())) continue;

        running.push_back(owner_of(fabric, fabric.node(at.node).node()));
        earlier.all.erase(id_of(fabric.topology, at).guid);
    }

    if (running.size() > 1) return report.judged(fabric);
    if (!all_answer || running.empty()) return report.not_judged(fabric, Missing::answer);
    if (!earlier.had_a_standby || earlier.all.empty()) return report.cannot_run(Missing::earlier_managers);
    if (!report.judged_unless(fabric, unless(!fabric.seen.hides_nodes(), Missing::manager))) return;

    Finding finding{.next_step = "Start it again, or the fabric loses its last manager with the next failure",
                    .facts = compared(1, 0, "standbys"),
                    .names_place = true};
    std::vector<std::string> gone;
    for (const auto& [guid, manager] : earlier.all) {
        finding.places.push_back({manager.first});
        gone.push_back(manager.second);
    }
    finding.evidence = fmt::format("the master on {} has no standby any more: no subnet manager runs on {}", running[0],
                                   join(gone, " or "));
    finding.subject = "standby " + fabric.seen.name;
    report.add(std::move(finding));
}

}  // namespace

extern const Check sm_standby{
    .name = "sm-standby",
    .title = "standby subnet manager",
    .subjects = Subject::subnets,
    .finds = "there is no standby subnet manager, where there was one",
    .trigger =
        "Only the master runs, and the history or the expected fabric has seen a standby. Saved text does not show "
        "managers.",
    .causes = "The standby has stopped, or has taken over from a master that has not come back.",
    .remedy = "Start the manager on the host that the finding names.",
    .judge = judge_sm_standby,
};

}  // namespace diag::checks

#include "checks/counters/growth.hpp"

namespace diag::checks {
namespace {

// Counters are asked for by LID, so one dead switch or one hole in the routes silences many nodes.
bool has_a_fault_on_the_way(const Snapshot& snapshot) {
    const auto is_silent = [](const Gap& gap) { return gap.kind == Gap::Kind::silent_peer && gap.is_a_fault(); };
    const auto is_just_lost = [](const LostLink& link) { return !link.since; };

    return !stuck_ports(snapshot).empty() || std::ranges::any_of(snapshot.fabrics, [&](const FabricSnapshot& fabric) {
        return count_of(fabric.topology.gaps, is_silent) > 1 ||
               std::ranges::any_of(fabric.topology.lost_links, is_just_lost) ||
               (fabric.routes && !fabric.routes->faults.empty());
    });
}

Findings unreadable_nodes(const Snapshot& snapshot) {
    const Hint trace{"Check the route there; if that is whole, the node's performance agent is stuck",
                     Advice::trace_route};

    Findings findings;
    std::set<Guid> listed;
    for (const Problem& problem : snapshot.counter_problems) {
        // Other checks report a port without a LID of its own, and one that a partition hides.
        const Cause cause = problem.error.cause;
        if (cause == Cause::port_down || cause == Cause::inconsistent || cause == Cause::no_access ||
            !listed.insert(problem.node_guid).second)
            continue;

        findings.push_back({.severity = cause == Cause::unsupported ? Severity::note : Severity::warning,
                            .places = {{{problem.node_name, problem.node_guid, problem.node_guid, problem.port}}},
                            .evidence = problem.error.message,
                            .next_step = problem.part == Problem::Part::local ? problem.error.hint : trace});
    }
    return findings;
}

void judge_counters_unreadable(const Evidence& evidence, Report& report) {
    cover_ports(evidence, report, [](const Activity& each) {
        return unless(each.port.outcome != PortSample::Outcome::skipped, Missing::counters);
    });

    Findings findings = unreadable_nodes(evidence.snapshot);
    if (findings.empty()) return;
    const bool is_explained = has_a_fault_on_the_way(evidence.snapshot);
    if (findings.size() <= 3 && !is_explained) return report.add(std::move(findings));

    for (Finding& finding : findings) finding.places[0][0].figure = finding.evidence;
    Finding all = merged(findings, "the counters of " + counted(findings.size(), "node") + " cannot be read");
    all.severity = is_explained ? Severity::note : std::ranges::max(findings, {}, &Finding::severity).severity;
    all.next_step = is_explained ? "Their routes probably cross the fault above: run this again once it is mended"
                                 : Hint{"Check the routes to them", Advice::read_routes};
    all.facts = compared(0, findings.size(), "nodes");
    report.add(std::move(all));
}

}  // namespace

extern const Check counters_unreadable{
    .name = "counters-unreadable",
    .title = "unreadable counters",
    .subjects = Subject::ports,
    .finds = "a node's counters cannot be read",
    .trigger = "Its performance agent does not answer, or a local port has no counters.",
    .causes = "A broken route, a stuck agent, or a driver without counters.",
    .remedy = "Check the route to the node. If the route is fine, restart the node's agent.",
    .judge = judge_counters_unreadable,
};

}  // namespace diag::checks

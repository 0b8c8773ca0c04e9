#include "analysis/tiers.hpp"
#include "checks/check.hpp"

namespace diag::checks {
namespace {

void judge_cable_stray(const SubnetEvidence& fabric, Report& report) {
    if (fabric.seen.has_expectations() || !fabric.seen.job.empty()) return report.cannot_run(Missing::pattern);
    if (fabric.seen.hides_nodes()) return report.cannot_run(Missing::view);

    // The tiers come from where the hosts are, so a gap makes them uncertain.
    const std::vector<unsigned> tiers = tiers_of(fabric.topology);
    const bool tiers_are_sure = fabric.topology.gaps.empty();

    std::vector<SeenPort> sideways;
    std::size_t between_switches = 0;
    for (const SeenPort& cable : fabric.cables()) {
        const SeenNode near = fabric.node(cable.at.node);
        const SeenNode far = fabric.node(cable.near().peer->node);
        if (!far.node().is_switch()) continue;
        ++between_switches;

        if (far.index == near.index) {
            report.judged(cable);
            report.add({.severity = Severity::note,
                        .places = {cable.place()},
                        .evidence = "this cable joins a switch to itself",
                        .next_step = "Unless it is for a test, plug it in where it belongs"});
        } else if (report.judged_unless(cable, unless(tiers_are_sure, Missing::tiers)) &&
                   tiers[far.index] == tiers[near.index]) {
            // A director's inner links are wired at the factory, and its boards may serve hosts and leaves alike.
            if (director_of(near.node()).empty() && director_of(far.node()).empty()) sideways.push_back(cable);
        }
    }
    if (20 * sideways.size() > between_switches) return;  // it is no tree

    for (const SeenPort& cable : sideways)
        report.add({.places = {cable.place()},
                    .evidence = "it joins two switches of one tier, in a fabric that is otherwise a tree",
                    .next_step = "Plug it in where it belongs: it can cause credit loops"});
}

}  // namespace

extern const Check cable_stray{
    .name = "cable-stray",
    .title = "stray cables",
    .subjects = Subject::cables,
    .action = Action::check,
    .finds = "a cable joins a switch to itself, or to its own tier of a tree",
    .trigger =
        "A cable joins two switches of one tier, and at most one in twenty cables between switches does so; more than "
        "that is taken to be the design. An expected fabric takes the place of this check.",
    .causes = "An uplink was plugged into a neighbouring leaf.",
    .remedy = "Plug it in where it belongs: it can cause credit loops.",
    .judge = judge_cable_stray,
};

}  // namespace diag::checks

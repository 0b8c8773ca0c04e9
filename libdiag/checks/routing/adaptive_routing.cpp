#include "checks/routing/route_faults.hpp"

namespace diag::checks {
namespace {

void judge_adaptive_routing(const SubnetEvidence& fabric, Report& report) {
    const std::size_t adaptive = fabric.seen.adaptive.size();
    if (!fabric.seen.routes) return report.cannot_run(Missing::route_survey);
    if (fabric.is_saved() && adaptive == 0) return report.cannot_run(Missing::live_nodes);

    // A switch is asked when its table is read.
    for (const SeenNode& each : fabric.nodes()) {
        if (each.node().is_switch()) report.judged_unless(each, missing_table(each));
    }
    if (adaptive == 0) return;

    report.add(
        {.severity = Severity::note,
         .evidence = fmt::format("adaptive routing is on in {}, so each route that was followed is one possible path",
                                 counted(adaptive, "switch", "es")),
         .next_step = "Nothing"});
}

}  // namespace

extern const Check adaptive_routing{
    .name = "adaptive-routing",
    .title = "adaptive routing",
    .subjects = Subject::switches,
    .finds = "switches route adaptively (a note)",
    .trigger = "A switch on the routes has adaptive routing on.",
    .causes = "It is the default on new fabrics.",
    .remedy = "Nothing. Each route that is shown is one possible path.",
    .judge = judge_adaptive_routing,
};

}  // namespace diag::checks

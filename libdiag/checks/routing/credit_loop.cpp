#include "checks/routing/route_faults.hpp"

namespace diag::checks {
namespace {

void judge_credit_loop(const SubnetEvidence& fabric, Report& report) {
    if (!fabric.seen.adaptive.empty()) return report.cannot_run(Missing::static_routes);
    follow_routes(fabric, report);
    if (!fabric.seen.routes || fabric.seen.routes->credit_loop.empty()) return;

    std::vector<Place> places;
    for (const PortRef at : fabric.seen.routes->credit_loop) places.push_back(fabric.port(at).place());

    report.add(
        {.places = places,
         .evidence =
             fmt::format("each of these {} links waits for buffers of the next, so they can deadlock; this assumes one "
                         "virtual lane and no adaptive routing",
                         places.size()),
         .next_step =
             "Unless the routing engine separates these routes by lane (lash, dfsssp, torus-2QoS), use ftree or updn"});
}

}  // namespace

extern const Check credit_loop{
    .name = "credit-loop",
    .title = "credit loops",
    .subjects = Subject::routes,
    .finds = "links wait for each other's buffers in a cycle",
    .trigger = "The routes make such a cycle, assuming one virtual lane. It is not checked with adaptive routing.",
    .causes = "The minhop engine on a fabric that is no pure tree.",
    .remedy = "Use ftree or updn, unless the engine separates routes by lane.",
    .judge = judge_credit_loop,
};

}  // namespace diag::checks

#include "analysis/credit_loops.hpp"
#include "checks/routing/route_faults.hpp"

namespace diag::checks {
namespace {

std::vector<Place> places_of(const SubnetEvidence& fabric, const std::vector<PortRef>& ports) {
    std::vector<Place> places;
    std::ranges::transform(ports, std::back_inserter(places), [&](PortRef at) { return fabric.port(at).place(); });
    return places;
}

void judge_credit_loop(const SubnetEvidence& fabric, Report& report) {
    if (!fabric.seen.adaptive.empty()) return report.cannot_run(Missing::static_routes);
    follow_routes(fabric, report);
    if (!fabric.seen.routes) return;

    const LaneLoop loop = find_lane_loop(fabric.seen);
    if (!loop.ports.empty()) {
        report.add({.places = places_of(fabric, loop.ports),
                    .evidence = fmt::format("each of these {} links waits for buffers of the next, on the virtual "
                                            "lanes that the routes take, so they can deadlock",
                                            loop.ports.size()),
                    .next_step = "Use a routing engine that avoids this: ftree or updn on a tree, and else lash, "
                                 "dfsssp or torus-2QoS"});
    } else if (!loop.lanes_are_known) {
        const std::vector<Place> places = places_of(fabric, fabric.seen.routes->credit_loop);
        report.not_judged(SubjectAt{places[0]}, Missing::lanes, std::exchange(report.coverage.judged, 0));
        report.add(
            {.severity = Severity::note,
             .places = places,
             .evidence = fmt::format(
                 "these {} links can deadlock if their routes share a virtual lane, which is not known", places.size()),
             .next_step = {"With lash, dfsssp or torus-2QoS they should not. With another engine, use ftree or updn",
                           fabric.is_saved() ? Advice::add_saved_lanes : Advice::none}});
    }
}

}  // namespace

extern const Check credit_loop{
    .name = "credit-loop",
    .title = "credit loops",
    .subjects = Subject::routes,
    .finds = "links wait for each other's buffers in a cycle",
    .trigger =
        "The routes make such a cycle on the virtual lanes that their service levels and the switches' SL-to-VL tables "
        "give them. If the lanes are not known, a cycle is a note. It is not checked with adaptive routing.",
    .causes = "The minhop engine on a fabric that is no pure tree.",
    .remedy = "Use ftree or updn, unless the engine separates routes by lane.",
    .judge = judge_credit_loop,
};

}  // namespace diag::checks

#include "checks/routing/route_faults.hpp"

namespace diag::checks {
namespace {

void judge_route_unreachable(const SubnetEvidence& fabric, Report& report) {
    std::vector<RouteFault> faults = follow_routes(fabric, report);
    std::erase_if(faults, [](const RouteFault& fault) { return fault.kind == RouteFault::Kind::loop; });
    report.add(route_findings(fabric, faults));
}

}  // namespace

extern const Check route_unreachable{
    .name = "route-unreachable",
    .title = "reachability",
    .subjects = Subject::routes,
    .finds = "pairs of hosts cannot reach each other",
    .trigger =
        "A unicast route between two host ports has no next hop, or leads to a dead port or the wrong node. With "
        "adaptive routing it is only a warning, since packets may take another way.",
    .causes = "The subnet manager has not routed since a change.",
    .remedy = "Make the subnet manager route afresh, and read its log.",
    .judge = judge_route_unreachable,
};

}  // namespace diag::checks

#include "checks/routing/route_faults.hpp"

namespace diag::checks {
namespace {

void judge_route_loop(const SubnetEvidence& fabric, Report& report) {
    std::vector<RouteFault> faults = follow_routes(fabric, report);
    std::erase_if(faults, [](const RouteFault& fault) { return fault.kind != RouteFault::Kind::loop; });
    report.add(route_findings(fabric, faults));
}

}  // namespace

extern const Check route_loop{
    .name = "route-loop",
    .title = "routing loops",
    .subjects = Subject::routes,
    .finds = "packets go round in a circle",
    .trigger = "A unicast route comes back to a switch that it has passed.",
    .causes = "A forwarding table was written only in part.",
    .remedy = "Make the subnet manager route afresh, and read its log.",
    .judge = judge_route_loop,
};

}  // namespace diag::checks

#include "checks/roce/flow_control.hpp"

namespace diag::checks {
namespace {

std::optional<Finding> about_storms(const Activity& each) {
    const auto storms = value_in(each.driver_growth, pause_storms);
    if (!storms) return std::nullopt;

    return Finding{.evidence = fmt::format("the adapter saw {} {}: pauses without end, which can stall other hosts too",
                                           counted(*storms, "pause storm"), period_of(each)),
                   .next_step = "Look at dmesg for a stalled adapter or PCIe link, and at the switch's PFC watchdog",
                   .facts = {.counts = {growth_of(each, pause_storms, *storms)}}};
}

void judge_pause_storm(const Evidence& evidence, Report& report) {
    judge_flow_control(evidence, report, [](std::string_view name) { return name == pause_storms; }, about_storms);
}

}  // namespace

extern const Check pause_storm{
    .name = "pause-storm",
    .title = "pause storms",
    .subjects = Subject::ports,
    .is_held = true,
    .finds = "an adapter has seen pauses without end",
    .trigger = "Its counter of pause storms grew.",
    .causes = "The adapter or its PCIe link stalled.",
    .remedy = "Look at dmesg, and at the switch's PFC watchdog.",
    .judge = judge_pause_storm,
};

}  // namespace diag::checks

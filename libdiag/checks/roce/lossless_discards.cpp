#include "checks/roce/flow_control.hpp"

namespace diag::checks {
namespace {

std::optional<unsigned> pfc_of(const Snapshot& snapshot, const PortId& id) {
    if (!snapshot.host || id.host != snapshot.host_name) return std::nullopt;
    for (const HostPort& each : snapshot.host->ports) {
        if (each.roce && each.port.device == id.device && each.port.number == id.number) return each.roce->settings.pfc;
    }
    return std::nullopt;
}

bool counts_discards_by_priority(std::string_view name) {
    const auto [kind, priority] = split_priority(name);
    return kind == "eth_rx_discards" && priority;
}

std::optional<Finding> about_discards(const Evidence& evidence, const Activity& each) {
    const unsigned pfc = pfc_of(evidence.snapshot, each.port.id).value();
    for (const auto& [name, amount] : each.driver_growth) {
        if (!counts_discards_by_priority(name) || amount < evidence.limit(least_errors)) continue;
        const unsigned priority = *split_priority(name).second;
        if ((pfc >> priority & 1) == 0) continue;

        return Finding{.evidence = fmt::format(
                           "it discarded {} of priority {} {}, although PFC should keep that priority lossless",
                           counted(amount, "packet"), priority, period_of(each)),
                       .next_step =
                           "Check that the switch port has PFC on that priority too, and the cable length that the "
                           "adapter assumes",
                       .facts = {.limit = evidence.limit(least_errors), .counts = {growth_of(each, name, amount)}}};
    }
    return std::nullopt;
}

void judge_lossless_discards(const Evidence& evidence, Report& report) {
    judge_flow_control(
        evidence, report, counts_discards_by_priority,
        [&](const Activity& each) { return about_discards(evidence, each); },
        [&](const PortSample& port) { return unless(pfc_of(evidence.snapshot, port.id).has_value(), Missing::pfc); });
}

}  // namespace

extern const Check lossless_discards{
    .name = "lossless-discards",
    .title = "lossless discards",
    .subjects = Subject::ports,
    .thresholds = {&least_errors},
    .is_held = true,
    .finds = "packets of a priority with PFC are discarded",
    .trigger = "That priority's discards grew. Only mlx5 counts them by priority.",
    .causes = "The switch port ignores the pauses, or the cable is longer than the adapter assumes.",
    .remedy = "Check PFC on the switch port, and the adapter's cable length.",
    .judge = judge_lossless_discards,
};

}  // namespace diag::checks

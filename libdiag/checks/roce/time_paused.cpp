#include "checks/roce/flow_control.hpp"

namespace diag::checks {
namespace {

constexpr Threshold paused_percent{"paused-percent", "N", "warn if a RoCE port is paused for N percent of the time", 5};
constexpr std::string_view time_received = "eth_rx_paused_usec";
constexpr std::string_view time_sent = "eth_tx_paused_usec";

std::optional<Finding> about_pauses(const Activity& each, std::uint64_t limit) {
    const Paused received = longest_pause(each.driver_growth, time_received, each.seconds);
    const Paused sent = longest_pause(each.driver_growth, time_sent, each.seconds);
    const bool is_ours = sent.share >= received.share;
    const Paused& worst = is_ours ? sent : received;
    if (100 * worst.share < static_cast<double>(limit)) return std::nullopt;
    if (value_in(each.driver_growth, pause_storms)) return std::nullopt;  // that is the cause, and has its own finding

    const auto priority = split_priority(worst.counter->name).second;
    return Finding{
        .evidence = fmt::format("{} {} for {:.0f}% of the time {}; the limit is {}%",
                                is_ours ? "this host paused" : "the network paused",
                                priority ? fmt::format("priority {}", *priority) : "all traffic", 100 * worst.share,
                                period_of(each), limit),
        .next_step = is_ours ? "This host is slow to receive: check its PCIe link, and whether its programs keep up"
                             : "Nothing on this host: look for congestion or a slow receiver from its switch port on",
        .facts = {.actual = 100 * worst.share,
                  .unit = "percent",
                  .limit = limit,
                  .counts = {growth_of(each, worst.counter->name, worst.counter->value)}},
        .weight = worst.share};
}

void judge_time_paused(const Evidence& evidence, Report& report) {
    const auto counts_time = [](std::string_view name) {
        return split_priority(name).first == time_received || split_priority(name).first == time_sent;
    };
    judge_flow_control(evidence, report, counts_time,
                       [&](const Activity& each) { return about_pauses(each, evidence.limit(paused_percent)); });
}

}  // namespace

extern const Check time_paused{
    .name = "time-paused",
    .title = "time paused",
    .subjects = Subject::ports,
    .thresholds = {&paused_percent},
    .finds = "a RoCE port is paused, or pauses the network, for much of the time",
    .trigger = "One priority was paused for at least the share of the time that the threshold paused-percent gives.",
    .causes = "Received pauses come from congestion in the network. Sent ones mean that this host is slow to receive.",
    .remedy = "For received pauses, follow them from the switch port. For sent ones, check this host's PCIe link.",
    .judge = judge_time_paused,
};

}  // namespace diag::checks

#include "checks/roce/flow_control.hpp"

namespace diag::checks {
namespace {

constexpr Threshold paused_percent{"paused-percent", "N", "warn if a RoCE port is paused for N percent of the time", 5};
constexpr Threshold pause_frames{"pause-frames", "N",
                                 "warn at N pause frames a second, if the driver does not time them", 100'000};
constexpr std::string_view time_received = "eth_rx_paused_usec";
constexpr std::string_view time_sent = "eth_tx_paused_usec";

const char* next_step_for(bool pauses_are_ours) {
    return pauses_are_ours ? "This host is slow to receive: check its PCIe link, and whether its programs keep up"
                           : "Nothing on this host: look for congestion or a slow receiver from its switch port on";
}

std::optional<Finding> about_pauses(const Activity& each, std::uint64_t limit) {
    const Paused received = longest_pause(each.driver_growth, time_received, each.seconds);
    const Paused sent = longest_pause(each.driver_growth, time_sent, each.seconds);
    const bool is_ours = sent.share >= received.share;
    const Paused& worst = is_ours ? sent : received;
    if (100 * worst.share < static_cast<double>(limit)) return std::nullopt;
    if (value_in(each.driver_growth, pause_storms)) return std::nullopt;  // that is the cause, and has its own finding

    const auto priority = split_priority(worst.counter->name).second;
    return Finding{.evidence = fmt::format("{} {} for {:.0f}% of the time {}; the limit is {}%",
                                           is_ours ? "this host paused" : "the network paused",
                                           priority ? fmt::format("priority {}", *priority) : "all traffic",
                                           100 * worst.share, period_of(each), limit),
                   .next_step = next_step_for(is_ours),
                   .facts = {.actual = 100 * worst.share,
                             .unit = "percent",
                             .limit = limit,
                             .counts = {growth_of(each, worst.counter->name, worst.counter->value)}},
                   .weight = worst.share};
}

bool counts_time(std::string_view name) {
    return split_priority(name).first == time_received || split_priority(name).first == time_sent;
}

bool counts_frames(std::string_view name) {
    return split_priority(name).first == "eth_rx_pauses" || split_priority(name).first == "eth_tx_pauses";
}

const NamedCounter* most_frames(const Activity& each) {
    const NamedCounter* most = nullptr;
    for (const NamedCounter& counter : each.driver_growth) {
        if (counts_frames(counter.name) && (most == nullptr || counter.value > most->value)) most = &counter;
    }
    return each.seconds > 0 ? most : nullptr;
}

// For a driver that does not time the pauses. A short interval counts as a second, or a burst would pass for a rate.
std::optional<Finding> about_pause_frames(const Activity& each, std::uint64_t limit) {
    const NamedCounter* frames = most_frames(each);
    const double rate = frames == nullptr ? 0 : static_cast<double>(frames->value) / std::max(each.seconds, 1.0);
    if (rate < static_cast<double>(limit) || value_in(each.driver_growth, pause_storms)) return std::nullopt;

    const bool is_ours = split_priority(frames->name).first == "eth_tx_pauses";
    return Finding{
        .evidence = fmt::format("{} sent {} pause frames {}; the limit is {} a second",
                                is_ours ? "this host" : "the network", frames->value, period_of(each), limit),
        .next_step = next_step_for(is_ours),
        .facts = {.actual = rate,
                  .unit = "frames_per_second",
                  .limit = limit,
                  .counts = {growth_of(each, frames->name, frames->value)}}};
}

// One frame stops a priority for at most 65,535 times 512 bits.
bool are_too_few_to_matter(const Activity& each, std::uint64_t percent) {
    const NamedCounter* frames = most_frames(each);
    return frames == nullptr || 100 * static_cast<double>(frames->value) * 65'535 * 512 <
                                    static_cast<double>(percent) * each.seconds * each.port.facts.rate_gbps * 1e9;
}

// False if the port does not count them either.
bool judge_frames(const Evidence& evidence, const WatchedPort& port, Report& report) {
    if (missing_driver_growth(port, counts_frames)) return false;

    for (const Activity* each : port.seen) {
        auto finding = about_pause_frames(*each, evidence.limit(pause_frames));
        if (!finding) continue;

        finding->places = {port.place()};
        report.add(std::move(*finding));
        report.judged(port);
        return true;
    }

    const auto is_harmless = [&](const Activity* each) {
        return are_too_few_to_matter(*each, evidence.limit(paused_percent));
    };
    report.judged_unless(port, unless(std::ranges::all_of(port.seen, is_harmless), Missing::pause_time));
    return true;
}

void judge_time_paused(const Evidence& evidence, Report& report) {
    std::vector<WatchedPort> timed;
    for (const WatchedPort& port : evidence.watched_ports) {
        if (!port.port().id.is_local()) continue;
        if (missing_driver_growth(port, counts_time) != Missing::counter || !judge_frames(evidence, port, report))
            timed.push_back(port);
    }

    judge_flow_control({evidence.snapshot, evidence.settings, timed, evidence.watched_cables}, report, counts_time,
                       [&](const Activity& each) { return about_pauses(each, evidence.limit(paused_percent)); });
}

}  // namespace

extern const Check time_paused{
    .name = "time-paused",
    .title = "time paused",
    .subjects = Subject::ports,
    .thresholds = {&paused_percent, &pause_frames},
    .is_held = true,
    .finds = "a RoCE port is paused, or pauses the network, for much of the time",
    .trigger =
        "One priority was paused for at least the share of the time that the threshold paused-percent gives. With a "
        "driver that does not time the pauses, their frames reach the threshold pause-frames.",
    .causes = "Received pauses come from congestion in the network. Sent ones mean that this host is slow to receive.",
    .remedy = "For received pauses, follow them from the switch port. For sent ones, check this host's PCIe link.",
    .judge = judge_time_paused,
};

}  // namespace diag::checks

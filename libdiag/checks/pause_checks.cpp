// The checks of Ethernet flow control.
#include <fmt/format.h>

#include "checks/checks.hpp"
#include "core/text.hpp"
#include "counters/ethernet_counters.hpp"

namespace diag {
namespace {

// One finding for each port, from the live counters or else from the history.
Findings for_each_port(const CheckInput& input, const std::function<std::optional<Finding>(const Activity&)>& judge) {
    Findings findings;
    for (const WatchedCable& cable : input.watched) {
        for (const Activity* each : cable.seen) {
            auto finding = each->driver_growth.empty() ? std::nullopt : judge(*each);
            if (!finding) continue;
            finding->places = {cable.place()};
            findings.push_back(std::move(*finding));
            break;
        }
    }
    return findings;
}

std::optional<unsigned> pfc_of(const Snapshot& snapshot, const PortId& id) {
    if (!snapshot.host || id.host != snapshot.host_name) return std::nullopt;
    for (const HostPort& each : snapshot.host->ports) {
        if (each.roce && each.port.device == id.device && each.port.number == id.number) return each.roce->settings.pfc;
    }
    return std::nullopt;
}

const NamedCounter* storms_of(const Activity& each) {
    const auto found = std::ranges::find(each.driver_growth, "eth_pause_storms", &NamedCounter::name);
    return found == each.driver_growth.end() ? nullptr : &*found;
}

}  // namespace

Findings time_paused(const CheckInput& input) {
    return for_each_port(input, [&](const Activity& each) -> std::optional<Finding> {
        const Paused received = longest_pause(each.driver_growth, "eth_rx_paused_usec", each.seconds);
        const Paused sent = longest_pause(each.driver_growth, "eth_tx_paused_usec", each.seconds);
        const bool is_ours = sent.share >= received.share;
        const Paused& worst = is_ours ? sent : received;
        if (100 * worst.share < static_cast<double>(input.tuning.paused_percent) || storms_of(each) != nullptr)
            return std::nullopt;
        const auto priority = split_priority(worst.counter->name).second;
        return Finding{Severity::warning,
                       {},
                       fmt::format("{} {} for {:.0f}% of the time {}; the limit is {}%",
                                   is_ours ? "this host paused" : "the network paused",
                                   priority ? fmt::format("priority {}", *priority) : "all traffic", 100 * worst.share,
                                   period_of(each), input.tuning.paused_percent),
                       is_ours ? "This host is slow to receive: check its PCIe link, and whether its programs keep up"
                               : "Nothing on this host: look for congestion or a slow receiver from its switch port on",
                       {.actual = 100 * worst.share,
                        .unit = "percent",
                        .limit = input.tuning.paused_percent,
                        .counts = {growth_of(each, worst.counter->name, worst.counter->value)}},
                       worst.share};
    });
}

Findings pause_storms(const CheckInput& input) {
    return for_each_port(input, [](const Activity& each) -> std::optional<Finding> {
        const NamedCounter* storms = storms_of(each);
        if (storms == nullptr) return std::nullopt;
        return Finding{Severity::warning,
                       {},
                       fmt::format("the adapter saw {} {}: pauses without end, which can stall other hosts too",
                                   counted(storms->value, "pause storm"), period_of(each)),
                       "Look at dmesg for a stalled adapter or PCIe link, and at the switch's PFC watchdog",
                       {.counts = {growth_of(each, storms->name, storms->value)}}};
    });
}

Findings lossless_discards(const CheckInput& input) {
    return for_each_port(input, [&](const Activity& each) -> std::optional<Finding> {
        for (const auto& [name, amount] : each.driver_growth) {
            const auto [kind, priority] = split_priority(name);
            if (kind != "eth_rx_discards" || !priority ||
                (pfc_of(input.snapshot, each.port.id).value_or(0) >> *priority & 1) == 0 ||
                amount < input.tuning.least_errors)
                continue;
            return Finding{
                Severity::warning,
                {},
                fmt::format("it discarded {} of priority {} {}, although PFC should keep that priority lossless",
                            counted(amount, "packet"), *priority, period_of(each)),
                "Check that the switch port has PFC on that priority too, and the cable length that the adapter "
                "assumes",
                {.limit = input.tuning.least_errors, .counts = {growth_of(each, name, amount)}}};
        }
        return std::nullopt;
    });
}

}  // namespace diag

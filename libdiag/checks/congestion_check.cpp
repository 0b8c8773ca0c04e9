// The check of ports that wait to send.
#include <fmt/format.h>

#include "checks/checks.hpp"
#include "core/text.hpp"
#include "counters/congestion.hpp"

namespace diag {
namespace {

double wait_of(const Activity& each) { return each.per_second(Counter::xmit_wait).value_or(0); }

double share_of(const Activity& each) {
    const double gbps = each.port.facts.rate_gbps;
    return gbps > 0 ? each.per_second(Counter::xmit_data).value_or(0) * 8 / (gbps * 1e9) : 0;
}

std::string wait_text(const Activity& each) {
    return fmt::format("waits {} {}", with_prefix(wait_of(each), "ticks/s"), period_of(each));
}

Finding about_root(Jam::Root kind, const Activity& root, Place cable) {
    const std::string port =
        fmt::format("\"{}\" port {}", root.port.facts.name, port_text(root.port.facts.panel, root.port.id.number));
    switch (kind) {
        case Jam::Root::slow_host:
            return {Severity::warning,
                    {cable},
                    fmt::format("\"{}\" is slow to receive: {} {}", root.port.facts.peer_name, port, wait_text(root)),
                    Hint{"Check that host's PCIe link, and whether its programs keep up", Advice::check_on_that_host}};
        case Jam::Root::full_link:
            return {Severity::warning,
                    {cable},
                    fmt::format("this link is overloaded: {} sends {:.0f}% of its rate {}", port, 100 * share_of(root),
                                period_of(root)),
                    "Spread the traffic: look for many senders to one host, or for uneven routes"};
        default:
            return {
                Severity::warning,
                {cable},
                port + " " + wait_text(root),
                Hint{"The far end is slow to receive, or too many routes share this link", Advice::trace_congestion}};
    }
}

}  // namespace

Findings congestion(const CheckInput& input) {
    // Each port once: as it is now or as the history has it, whichever is worse.
    std::map<PortId, std::pair<const Activity*, const WatchedCable*>> worst;
    for (const WatchedCable& cable : input.watched) {
        for (const Activity* each : cable.seen) {
            auto& known = worst.try_emplace(each->port.id, each, &cable).first->second;
            if (std::pair(wait_of(*each), share_of(*each)) > std::pair(wait_of(*known.first), share_of(*known.first)))
                known = {each, &cable};
        }
    }
    std::vector<PortLoad> loads;
    for (const auto& [id, seen] : worst)
        loads.push_back({&id, &seen.first->port.facts, wait_of(*seen.first), share_of(*seen.first)});

    const auto limit = static_cast<double>(input.tuning.wait_ticks_per_second);
    const auto activity_at = [&](std::size_t at) -> const Activity& { return *worst.at(*loads[at].id).first; };
    const auto cable_from = [&](std::size_t at) {
        WatchedCable cable = *worst.at(*loads[at].id).second;
        std::iter_swap(cable.seen.begin(), std::ranges::find(cable.seen, &activity_at(at)));
        return cable.place();
    };
    Findings findings;
    for (const Jam& jam : trace_congestion(loads, limit)) {
        const Activity& root = activity_at(jam.root);
        Finding& finding = findings.emplace_back(about_root(jam.kind, root, cable_from(jam.root)));
        finding.evidence +=
            jam.victims.empty()
                ? ""
                : fmt::format("; behind it, {} to wait",
                              counted(jam.victims.size(), "more port") + (jam.victims.size() == 1 ? " has" : " have"));
        finding.evidence += "; the limit is " + with_prefix(limit, "ticks/s");
        finding.subject = identity_of(finding.places[0][0]);
        finding.names_place = true;
        finding.weight = wait_of(root);
        if (!jam.victims.empty()) finding.places[0][0].figure = "the root";
        for (const std::size_t victim : jam.victims) {
            finding.places.push_back(with_figure(cable_from(victim), wait_text(activity_at(victim))));
            finding.weight = std::max(finding.weight, loads[victim].wait);
        }
        finding.facts = {.actual = finding.weight,
                         .unit = "ticks_per_second",
                         .limit = input.tuning.wait_ticks_per_second,
                         .counts = {growth_of(root, spec_of(Counter::xmit_wait).name, root.grown(Counter::xmit_wait))}};
    }
    return findings;
}

}  // namespace diag

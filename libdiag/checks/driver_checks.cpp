// The checks of what local drivers count.
#include <fmt/format.h>

#include <algorithm>

#include "checks/checks.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

using enum DriverCounter::Sign;

struct Verdict {
    Severity severity;
    int rank;  // of two that are as severe, the higher says more about the cause
    const char* meaning;
    const char* next_step;
};

using CounterJudge = std::optional<Verdict> (*)(const Tuning&, const Activity&, const DriverCounter&,
                                                std::uint64_t amount);

// One finding for each port, with all its counters of that kind that have grown, in the words of the worst.
Findings from_drivers(const CheckInput& input, DriverCounter::Kind kind, const Facts& limit, CounterJudge judge) {
    Findings findings;
    for (const WatchedCable& cable : input.watched) {
        std::optional<Verdict> worst;
        std::vector<std::string> words;
        Facts facts = limit;
        for (const Activity* each : cable.seen) {
            for (const auto& [name, amount] : each->driver_growth) {
                const DriverCounter* known = find_driver_counter(name);
                if (known == nullptr || known->kind != kind) continue;
                words.push_back(fmt::format("{} +{} {}", name, amount, period_of(*each)));
                facts.counts.push_back(growth_of(*each, name, amount));
                const auto verdict = judge(input.tuning, *each, *known, amount);
                if (!verdict ||
                    (worst && std::pair(worst->severity, worst->rank) >= std::pair(verdict->severity, verdict->rank)))
                    continue;
                worst = verdict;
                std::swap(words.front(), words.back());
            }
        }
        if (!worst) continue;
        if (worst->severity == Severity::critical) facts.limit = input.tuning.critical_errors;
        facts.counts = largest_first(std::move(facts.counts));
        findings.push_back({worst->severity,
                            {cable.place()},
                            fmt::format("{}: {}", worst->meaning, join(words, ", ")),
                            worst->next_step,
                            facts,
                            static_cast<double>(facts.counts[0].amount)});
    }
    return findings;
}

// Only what happens at this adapter can be critical: a peer that dies must not drain a healthy host.
std::optional<Verdict> judge_error(const Tuning& tuning, const Activity& /*each*/, const DriverCounter& known,
                                   std::uint64_t amount) {
    if (amount < tuning.least_errors) return std::nullopt;
    const Severity by_amount = amount >= tuning.critical_errors ? Severity::critical : Severity::warning;
    switch (known.sign) {
        case corruption:
            return Verdict{
                by_amount, 3, "packets arrive damaged",
                "Clean and reseat this cable; if its own counters are clean, check those of the switches on the way"};
        case adapter:
            return Verdict{by_amount, 4, "the adapter fails to send or to serve requests",
                           "Look at dmesg, and check that its network device passes traffic; it may need a reset"};
        case gave_up:
            return Verdict{Severity::warning, 2, "requests have failed for good",
                           "Unless a job or a host at the other end has died, check the path to it"};
        case receiver:
            return Verdict{Severity::note, 1, "a receiving program had no buffer ready",
                           "Nothing on the network: the program should post more receives"};
        default:
            return Verdict{Severity::note, 0, "a program made requests that were refused",
                           "Nothing on the network: look at that program's log"};
    }
}

// A history knows a port's counters, but not its technology.
bool has_pfc(const Activity& each) { return each.port.local && each.port.local->technology == Technology::roce; }

std::optional<Verdict> judge_loss(const Tuning& tuning, const Activity& each, const DriverCounter& known,
                                  std::uint64_t amount) {
    if (amount < tuning.least_errors) return std::nullopt;
    switch (known.sign) {
        case by_design:
            if (amount < tuning.critical_errors || amount < each.grown(Counter::xmit_packets) / 100)
                return std::nullopt;
            return Verdict{Severity::warning, 0, "over 1% of the packets are sent again",
                           "Check that the peers are alive and in the same placement group"};
        case timeout:
            return Verdict{Severity::warning, 1, "acknowledgements do not come in time",
                           "This alone does not point to the network: see first whether a job or a host at the other "
                           "end has died"};
        case dropped:
            return Verdict{Severity::warning, 2, "this adapter throws packets away",
                           "Check its MTU, its addresses and its rate limits, and whether the host keeps up"};
        default:
            return Verdict{Severity::warning, 3, "packets are lost on the way",
                           has_pfc(each)
                               ? "Check the switches' drop counters, and that PFC and ECN agree along the path"
                               : "Check the switches' error and drop counters along the path"};
    }
}

std::optional<Verdict> judge_congestion(const Tuning& tuning, const Activity& each, const DriverCounter& /*known*/,
                                        std::uint64_t amount) {
    if (static_cast<double>(amount) < static_cast<double>(tuning.notifications_per_second) * each.seconds)
        return Verdict{Severity::note, 0, "congestion is signalled, below the limit",
                       "Nothing: this is how senders are slowed down"};
    return Verdict{Severity::warning, 0, "congestion is signalled more often than the limit",
                   "Look for many senders to one port, and check the switches' ECN thresholds"};
}

}  // namespace

Findings driver_errors(const CheckInput& input) {
    return from_drivers(input, DriverCounter::Kind::error, {.limit = input.tuning.least_errors}, judge_error);
}

Findings retransmissions(const CheckInput& input) {
    return from_drivers(input, DriverCounter::Kind::loss, {.limit = input.tuning.least_errors}, judge_loss);
}

Findings notifications(const CheckInput& input) {
    return from_drivers(input, DriverCounter::Kind::congestion,
                        {.unit = "notifications_per_second", .limit = input.tuning.notifications_per_second},
                        judge_congestion);
}

}  // namespace diag

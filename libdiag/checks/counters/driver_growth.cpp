#include "checks/counters/driver_growth.hpp"

#include <algorithm>

namespace diag::checks {
namespace {

std::optional<Finding> finding_at(const Evidence& evidence, const WatchedPort& port, DriverCounter::Kind kind,
                                  Facts facts, MeaningOf meaning_of) {
    const auto order_of = [](const Meaning& meaning) { return std::pair(meaning.severity, meaning.rank); };

    std::optional<Meaning> worst;
    std::vector<std::string> words;  // the worst first
    for (const Activity* each : port.seen) {
        for (const auto& [name, amount] : each->driver_growth) {
            const DriverCounter* known = find_driver_counter(name);
            if (known == nullptr || known->kind != kind) continue;

            words.push_back(fmt::format("{} +{} {}", name, amount, period_of(*each)));
            facts.counts.push_back(growth_of(*each, name, amount));

            const auto meaning = meaning_of(evidence, *each, *known, amount);
            if (!meaning || (worst && order_of(*worst) >= order_of(*meaning))) continue;
            worst = meaning;
            std::swap(words.front(), words.back());
        }
    }
    if (!worst) return std::nullopt;

    if (worst->severity == Severity::critical) facts.limit = evidence.limit(critical_errors);
    facts.counts = largest_first(std::move(facts.counts));
    return Finding{.severity = worst->severity,
                   .places = {port.place()},
                   .evidence = fmt::format("{}: {}", worst->text, join(words, ", ")),
                   .next_step = worst->next_step,
                   .facts = facts,
                   .weight = static_cast<double>(facts.counts[0].amount)};
}

}  // namespace

void judge_driver_counters(const Evidence& evidence, Report& report, DriverCounter::Kind kind, const Facts& facts,
                           MeaningOf meaning_of) {
    const auto is_of_kind = [&](std::string_view name) {
        const DriverCounter* known = find_driver_counter(name);
        return known != nullptr && known->kind == kind;
    };

    for (const WatchedPort& port : evidence.watched_ports) {
        if (!port.port().id.is_local()) continue;

        // Congestion notifications belong to RoCE, though some drivers count them elsewhere too.
        const auto why = missing_driver_growth(port, is_of_kind);
        if (why && kind == DriverCounter::Kind::congestion && !is_roce(port.port())) continue;
        if (!report.judged_unless(port, why)) continue;

        if (auto finding = finding_at(evidence, port, kind, facts, meaning_of)) report.add(std::move(*finding));
    }
}

std::optional<Missing> missing_driver_growth(const WatchedPort& port,
                                             const std::function<bool(std::string_view)>& is_one) {
    const auto has_one = [&](const std::vector<NamedCounter>& counters) {
        return std::ranges::any_of(counters, is_one, &NamedCounter::name);
    };
    for (const Activity* each : port.seen) {
        if (has_one(each->driver_growth) || (has_one(each->port.driver) && each->seconds > 0)) return std::nullopt;
    }

    if (port.port().outcome != PortSample::Outcome::read) return Missing::counters;
    return has_one(port.port().driver) ? Missing::second_reading : Missing::counter;
}

bool is_roce(const PortSample& port) { return port.local && port.local->technology == Technology::roce; }

}  // namespace diag::checks

#include "checks/counters/growth.hpp"

namespace diag::checks {
namespace {

std::optional<Severity> severity_if_saturated(const CounterSpec& spec, Reading reading) {
    if (!reading.saturated() || spec.counts_traffic()) return std::nullopt;
    return spec.role == CounterRole::wait || spec.role == CounterRole::echo ? Severity::note : Severity::warning;
}

// Where nobody clears the counters they fill up on many links, which is one finding.
Finding merge_saturated(Findings findings) {
    std::ranges::stable_sort(findings, std::greater(), &Finding::weight);
    for (Finding& finding : findings) finding.places[0][0].figure = finding.evidence;

    Finding all =
        merged(findings, findings[0].evidence + "; and likewise on " + counted(findings.size() - 1, "more link"));
    all.subject = fmt::format("many {}", name_of(all.severity));  // which links are among them changes by the second
    return all;
}

void judge_counter_saturated(const Evidence& evidence, Report& report) {
    cover_ports(evidence, report, missing_error_counter);

    std::map<Severity, Findings> by_severity;
    for (const WatchedCable& cable : evidence.watched_cables) {
        auto finding = reading_finding(cable, severity_if_saturated);
        if (finding && !has_new_errors(evidence, cable)) by_severity[finding->severity].push_back(std::move(*finding));
    }

    for (auto& [severity, findings] : by_severity) {
        if (findings.size() > 3) findings = {merge_saturated(findings)};
        for (Finding& finding : findings) {
            finding.evidence.insert(0, "a counter is stuck at its highest value, so new counts cannot be seen: ");
            finding.next_step = {"Clear it, and run this again", Advice::clear_counter};
        }
        report.add(std::move(findings));
    }
}

}  // namespace

extern const Check counter_saturated{
    .name = "counter-saturated",
    .title = "saturated counters",
    .subjects = Subject::ports,
    .finds = "an error counter is stuck at its highest value",
    .trigger = "A counter has all its bits set, so new errors cannot be seen.",
    .causes = "Narrow counters fill up if nobody clears them.",
    .remedy = "Clear it, and check again.",
    .judge = judge_counter_saturated,
};

}  // namespace diag::checks

#include "checks/counters/growth.hpp"

namespace diag::checks {
namespace {

std::optional<Severity> severity_if_error(const CounterSpec& spec, Reading reading) {
    return spec.counts_errors() && !reading.saturated() ? std::optional(Severity::note) : std::nullopt;
}

void judge_old_errors(const Evidence& evidence, Report& report) {
    cover_ports(evidence, report, missing_error_counter);

    for (const WatchedCable& cable : evidence.watched_cables) {
        auto finding = reading_finding(cable, severity_if_error);
        if (!finding || has_new_errors(evidence, cable)) continue;

        finding->evidence.insert(0, "counts of unknown age, where a healthy link has none: ");
        finding->next_step = {"Nothing, unless they grow; a history shows whether they do", Advice::keep_watch};
        report.add(std::move(*finding));
    }
}

}  // namespace

extern const Check old_errors{
    .name = "old-errors",
    .title = "old errors",
    .subjects = Subject::ports,
    .finds = "error counts of unknown age (a note)",
    .trigger = "An error counter is above 0, and the link's own errors did not grow while it was watched.",
    .causes = "Restarts and recabling since the counters were last cleared, or an earlier fault.",
    .remedy = "Nothing, unless they grow. Keep a history to find out whether they do.",
    .judge = judge_old_errors,
};

}  // namespace diag::checks

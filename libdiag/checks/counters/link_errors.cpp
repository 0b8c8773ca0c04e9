#include "checks/counters/growth.hpp"

namespace diag::checks {
namespace {

std::optional<Missing> missing_error_counts(const Activity& each) {
    const LocalPort* local = each.port.local.get();
    if (local == nullptr || (local->technology != Technology::roce && local->technology != Technology::iwarp))
        return missing_growth(each, CounterRole::signal_error);

    // On Ethernet, damaged frames show only in the driver's own statistics, and are driver-errors' finding.
    constexpr std::string_view damaged_frames = "eth_crc_errors";
    if (!value_in(each.port.driver, damaged_frames)) return Missing::counter;
    if (value_in(each.driver_growth, damaged_frames)) return Missing::other_finding;
    return unless(each.seconds > 0, Missing::second_reading);
}

void judge_link_errors(const Evidence& evidence, Report& report) {
    cover_ports(evidence, report, missing_error_counts);

    for (const WatchedCable& cable : evidence.watched_cables) {
        // Every flap comes with errors, and its finding lists them.
        if (!grows(evidence, cable, CounterRole::signal_error) ||
            explains(evidence, link_flap, cable, CounterRole::flap))
            continue;

        Finding finding = growth_finding(evidence, cable, CounterRole::signal_error, evidence.limit(critical_errors));
        if (grows(evidence, cable, CounterRole::discard)) add_growth(finding, cable, CounterRole::discard);
        finding.next_step = "Clean and reseat this cable at both ends; if the errors go on, replace it";
        report.add(std::move(finding));
    }
}

}  // namespace

extern const Check link_errors{
    .name = "link-errors",
    .title = "link errors",
    .subjects = Subject::ports,
    .thresholds = {&least_errors, &critical_errors},
    .action = Action::clean,
    .finds = "symbol, receive or integrity errors grow",
    .trigger =
        "These counters grew by at least the threshold least-errors. It is critical once the growth reaches "
        "critical-errors.",
    .causes = "A dirty connector, a bent cable or a failing transceiver.",
    .remedy = "Clean and reseat the cable at both ends. If the errors go on, replace it.",
    .judge = judge_link_errors,
};

}  // namespace diag::checks

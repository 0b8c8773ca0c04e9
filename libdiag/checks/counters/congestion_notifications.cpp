#include "checks/counters/driver_growth.hpp"

namespace diag::checks {
namespace {

constexpr Threshold notifications{"notifications", "N", "report congestion at N RoCE congestion notifications a second",
                                  1000};

std::optional<Meaning> meaning_of_notifications(const Evidence& evidence, const Activity& each,
                                                const DriverCounter& /*known*/, std::uint64_t amount) {
    if (static_cast<double>(amount) < static_cast<double>(evidence.limit(notifications)) * each.seconds)
        return Meaning{Severity::note, 0, "congestion is signalled, below the limit",
                       "Nothing: this is how senders are slowed down"};
    return Meaning{Severity::warning, 0, "congestion is signalled more often than the limit",
                   "Look for many senders to one port, and check the switches' ECN thresholds"};
}

void judge_congestion_notifications(const Evidence& evidence, Report& report) {
    judge_driver_counters(evidence, report, DriverCounter::Kind::congestion,
                          {.unit = "notifications_per_second", .limit = evidence.limit(notifications)},
                          meaning_of_notifications);
}

}  // namespace

extern const Check congestion_notifications{
    .name = "congestion-notifications",
    .title = "congestion notifications",
    .subjects = Subject::ports,
    .thresholds = {&notifications},
    .is_held = true,
    .finds = "a local RoCE port sends or gets congestion notifications",
    .trigger =
        "The port has counted new notifications. It is a warning if their number in a second reaches the threshold "
        "notifications, and otherwise a note.",
    .causes = "Many hosts send to one, or flows collide on a link.",
    .remedy = "Look for many senders to one port, and check the switches' ECN thresholds.",
    .judge = judge_congestion_notifications,
};

}  // namespace diag::checks

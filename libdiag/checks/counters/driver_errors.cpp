#include "checks/counters/driver_growth.hpp"

namespace diag::checks {
namespace {

// Only what happens at this adapter can be critical: a peer that dies must not drain a healthy host.
std::optional<Meaning> meaning_of_error(const Evidence& evidence, const Activity& each, const DriverCounter& known,
                                        std::uint64_t amount) {
    if (amount < evidence.limit(least_errors)) return std::nullopt;

    const Severity by_amount = amount >= evidence.limit(critical_errors) ? Severity::critical : Severity::warning;
    switch (known.sign) {
        case DriverCounter::Sign::corruption:
            return Meaning{
                by_amount, 3, "packets arrive damaged",
                "Clean and reseat this cable; if its own counters are clean, check those of the switches on the way"};
        case DriverCounter::Sign::adapter:
            return Meaning{by_amount, 4, "the adapter fails to send or to serve requests",
                           "Look at dmesg, and check that its network device passes traffic; it may need a reset"};
        case DriverCounter::Sign::gave_up:
            return Meaning{Severity::warning,
                           2,
                           "requests have failed for good",
                           {"Unless a job or a host at the other end has died, check the path to it",
                            is_roce(each.port) ? Advice::probe_paths : Advice::none}};
        case DriverCounter::Sign::receiver:
            return Meaning{Severity::note, 1, "a receiving program had no buffer ready",
                           "Nothing on the network: the program should post more receives"};
        default:
            return Meaning{Severity::note, 0, "a program made requests that were refused",
                           "Nothing on the network: look at that program's log"};
    }
}

void judge_driver_errors(const Evidence& evidence, Report& report) {
    judge_driver_counters(evidence, report, DriverCounter::Kind::error, {.limit = evidence.limit(least_errors)},
                          meaning_of_error);
}

}  // namespace

extern const Check driver_errors{
    .name = "driver-errors",
    .title = "drivers' errors",
    .subjects = Subject::ports,
    .thresholds = {&least_errors, &critical_errors},
    .is_held = true,
    .finds = "a local driver counts errors",
    .trigger =
        "An error counter of the driver grew by at least the threshold least-errors. Damaged packets and failures of "
        "the adapter are critical once they reach critical-errors. Failed requests are a warning, and errors that come "
        "from a program's own mistakes are a note.",
    .causes = "A bad cable or a hung adapter. A peer that dies also makes requests fail.",
    .remedy = "Follow the finding's next step, which depends on the counter.",
    .judge = judge_driver_errors,
};

}  // namespace diag::checks

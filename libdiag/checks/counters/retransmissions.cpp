#include "checks/counters/driver_growth.hpp"

namespace diag::checks {
namespace {

std::optional<Meaning> meaning_of_loss(const Evidence& evidence, const Activity& each, const DriverCounter& known,
                                       std::uint64_t amount) {
    if (amount < evidence.limit(least_errors)) return std::nullopt;

    switch (known.sign) {
        case DriverCounter::Sign::by_design:
            if (amount < evidence.limit(critical_errors) || amount < each.grown(Counter::xmit_packets) / 100)
                return std::nullopt;
            return Meaning{Severity::warning, 0, "over 1% of the packets are sent again",
                           "Check that the peers are alive and in the same placement group"};
        case DriverCounter::Sign::timeout:
            return Meaning{Severity::warning, 1, "acknowledgements do not come in time",
                           "This alone does not point to the network: see first whether a job or a host at the other "
                           "end has died"};
        case DriverCounter::Sign::dropped:
            return Meaning{Severity::warning, 2, "this adapter throws packets away",
                           "Check its MTU, its addresses and its rate limits, and whether the host keeps up"};
        default:
            return Meaning{Severity::warning, 3, "packets are lost on the way",
                           is_roce(each.port)
                               ? Hint{"Check the switches' drop counters, and that PFC and ECN agree along the path",
                                      Advice::probe_paths}
                               : Hint{"Check the switches' error and drop counters along the path"}};
    }
}

void judge_retransmissions(const Evidence& evidence, Report& report) {
    judge_driver_counters(evidence, report, DriverCounter::Kind::loss, {.limit = evidence.limit(least_errors)},
                          meaning_of_loss);
}

}  // namespace

extern const Check retransmissions{
    .name = "retransmissions",
    .title = "retransmissions",
    .subjects = Subject::ports,
    .thresholds = {&least_errors, &critical_errors},
    .is_held = true,
    .finds = "a local port loses packets or sends them again",
    .trigger =
        "A loss counter of the driver grew by at least the threshold least-errors. EFA resends packets in normal "
        "operation, so there the count must reach both critical-errors and 1% of the packets sent.",
    .causes =
        "A switch drops packets, or on RoCE the traffic misses the lossless class. Timeouts alone may mean that the "
        "peer died.",
    .remedy = "Check the switches' drop counters along the path.",
    .judge = judge_retransmissions,
};

}  // namespace diag::checks

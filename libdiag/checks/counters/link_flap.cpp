#include "checks/counters/driver_growth.hpp"

namespace diag::checks {
namespace {

constexpr Threshold critical_flaps{"critical-flaps", "N", "make the finding critical if a link has gone down N times",
                                   3};

std::optional<Missing> missing_flaps(const Activity& each) {
    // A card's InfiniBand counter stays 0 on Ethernet, where the carrier counts instead. Soft-RoCE keeps its own.
    const PortSample& port = each.port;
    const bool needs_carrier =
        is_roce(port) && port.driver_type != Driver::rxe && each.grown(Counter::link_downed) == 0;
    return needs_carrier && !value_in(port.driver, carrier_losses) ? Missing::counter
                                                                   : missing_growth(each, CounterRole::flap);
}

void judge_link_flap(const Evidence& evidence, Report& report) {
    cover_ports(evidence, report, missing_flaps);

    for (const WatchedCable& cable : evidence.watched_cables) {
        if (!grows(evidence, cable, CounterRole::flap)) continue;

        Finding finding = growth_finding(evidence, cable, CounterRole::flap, evidence.limit(critical_flaps));
        add_growth(finding, cable, CounterRole::signal_error);
        if (grows(evidence, cable, CounterRole::discard)) add_growth(finding, cable, CounterRole::discard);

        // It stands for the errors' finding too, and more bad news must not lower the verdict.
        const Finding errors =
            growth_finding(evidence, cable, CounterRole::signal_error, evidence.limit(critical_errors));
        if (errors.severity > finding.severity && explains(evidence, link_errors, cable, CounterRole::signal_error))
            finding.severity = errors.severity;

        finding.next_step = "Unless a node there was restarted, reseat or replace this cable";
        report.add(std::move(finding));
    }
}

}  // namespace

extern const Check link_flap{
    .name = "link-flap",
    .title = "flaps",
    .subjects = Subject::ports,
    .thresholds = {&critical_flaps},
    .action = Action::reseat,
    .finds = "a link went down and came back",
    .trigger =
        "LinkDownedCounter grew, a RoCE port lost its carrier, or the history saw the link down and then up. It is "
        "critical once the number of flaps reaches the threshold critical-flaps, or the link's errors alone would be.",
    .causes = "A loose or failing cable or transceiver, or a node that was restarted.",
    .remedy = "Unless a node there was restarted, reseat or replace the cable.",
    .judge = judge_link_flap,
};

}  // namespace diag::checks

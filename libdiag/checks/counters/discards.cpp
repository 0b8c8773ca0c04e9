#include "checks/counters/growth.hpp"

namespace diag::checks {
namespace {

void judge_discards(const Evidence& evidence, Report& report) {
    cover_ports(evidence, report, [](const Activity& each) { return missing_growth(each, CounterRole::discard); });

    // A link that is down, damaged or not yet active discards packets too.
    const auto stuck = stuck_ports(evidence.snapshot);
    for (const WatchedCable& cable : evidence.watched_cables) {
        if (!grows(evidence, cable, CounterRole::discard) || explains(evidence, link_flap, cable, CounterRole::flap) ||
            explains(evidence, link_errors, cable, CounterRole::signal_error))
            continue;

        Finding finding = growth_finding(evidence, cable, CounterRole::discard, UINT64_MAX);
        finding.next_step =
            "For discards, look for a stalled node behind this port; for constraint errors, check the partitions";
        const End& end = finding.places[0][0];
        if (!stuck.contains({end.node_guid, end.port})) report.add(std::move(finding));
    }
}

}  // namespace

extern const Check discards{
    .name = "discards",
    .title = "discards",
    .subjects = Subject::ports,
    .thresholds = {&least_errors},
    .finds = "a port throws packets away",
    .trigger =
        "Discards or constraint errors grew by at least the threshold least-errors, on a link without other errors.",
    .causes = "The node at the far end has stalled, or the packets belong to a partition that the port is not in.",
    .remedy = "Check the node at the far end, or the partitions.",
    .judge = judge_discards,
};

}  // namespace diag::checks

#include "checks/check.hpp"

namespace diag::checks {
namespace {

std::vector<std::string> hidden_by_partitions(const FabricEvidence& fabric) {
    const Snapshot& snapshot = fabric.snapshot;
    const auto is_hidden = [](const auto& each) { return each.error.cause == Cause::no_access; };
    const auto is_unread = [](const Activity& each) { return each.port.outcome == PortSample::Outcome::skipped; };

    std::vector<std::string> parts;
    if (const auto links = count_of(fabric.topology.gaps, is_hidden); links != 0 && fabric.seen.locked.empty())
        parts.push_back("what is behind " + counted(links, "link"));
    if (&fabric.seen == snapshot.fabrics.data() && std::ranges::any_of(snapshot.counter_problems, is_hidden))
        parts.push_back("the counters of " + counted(count_of(snapshot.activity, is_unread), "port"));
    return parts;
}

void judge_partial_view(const FabricEvidence& fabric, Report& report) {
    report.judged(fabric);

    if (std::ranges::any_of(fabric.topology.gaps, &Gap::is_out_of_scope)) {
        report.add(
            {.severity = Severity::note,
             .evidence =
                 "the capture was limited to a part of the fabric, so the links that leave that part were not checked",
             .next_step = "Capture the whole fabric to check the rest"});
    } else if (const auto parts = hidden_by_partitions(fabric); !parts.empty()) {
        report.add(
            {.severity = Severity::note,
             .evidence = "partitions keep this port from seeing " + join(parts, ", and ") + ", so that was not checked",
             .next_step = "Run this on a full member of the default partition, such as the subnet manager's host"});
    }
}

}  // namespace

extern const Check partial_view{
    .name = "partial-view",
    .title = "hidden parts",
    .subjects = Subject::subnets,
    .finds = "only a part of the fabric can be seen (a note)",
    .trigger =
        "The local port is a limited member of the default partition, and cannot see all nodes or counters. Or "
        "ibdiagnet's output was limited to a scope.",
    .causes = "The partitions restrict this host, as is common for tenants and compute hosts.",
    .remedy =
        "Check from a full member of that partition, such as the subnet manager's host. Run ibdiagnet without a scope.",
    .judge = judge_partial_view,
};

}  // namespace diag::checks

#include "analysis/story.hpp"
#include "checks/check.hpp"

namespace diag::checks {
namespace {

Finding about(const Episode& episode) {
    Finding finding{.severity = Severity::note,
                    .evidence = episode.text,
                    .next_step = "Nothing, if that was meant",
                    .names_place = true,
                    .subject = std::string(name_of(episode.kind))};

    for (const Change& change : episode.changes) {
        if (!change.port.guid) continue;

        End end = end_of(PortSample{change.port, change.facts});
        if (!end.node_guid) end.node_guid = end.guid;
        if (change.port.number == 0) end.port.reset();
        if (finding.places.empty()) finding.subject += identity_of(end);
        finding.places.push_back({std::move(end)});
    }
    return finding;
}

void judge_fabric_changed(const SubnetEvidence& fabric, Report& report) {
    if (!fabric.seen.has_expectations()) return report.cannot_run(Missing::expected_fabric);
    if (!fabric.seen.changes) return report.cannot_run(Missing::expected_capture);

    report.judged(fabric);
    for (const Episode& episode : tell_story(*fabric.seen.changes)) report.add(about(episode));
}

}  // namespace

extern const Check fabric_changed{
    .name = "fabric-changed",
    .title = "changes since a bundle",
    .subjects = Subject::subnets,
    .finds = "the managers, LIDs, routes, modules, firmware or disabled ports are not as in an earlier bundle (a note)",
    .trigger =
        "The expected fabric is a bundle or ibdiagnet's output, and one of those differs. Routes, modules and firmware "
        "are compared only if they were read both times.",
    .causes = "Maintenance, a failover, or a subnet manager that routed around a fault.",
    .remedy = "Nothing, if that was meant.",
    .judge = judge_fabric_changed,
};

}  // namespace diag::checks

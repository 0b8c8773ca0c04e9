#include "checks/subnet/subnet_evidence.hpp"

namespace diag::checks {
namespace {

void judge_sm_missing(const SubnetEvidence& fabric, Report& report) {
    if (!report.judged_unless(fabric, missing_managers(fabric)) || !fabric.seen.lacks_master()) return;

    const std::string& name = fabric.seen.name;
    std::string evidence = name.empty() ? "" : "on fabric " + quote(name) + ", ";
    evidence += "no subnet manager is master, so no new link comes up and no route is repaired";
    for (const SubnetManager& manager : *fabric.seen.managers)
        evidence += fmt::format("; the one at {} {}", to_string(fabric.port(manager.at).place()[0]),
                                manager.info ? "is not master" : "does not answer");

    report.add({.severity = Severity::critical,
                .evidence = evidence,
                .next_step = "Start OpenSM, or a switch's manager",
                .facts = compared(1, 0, "masters"),
                .subject = name});
}

}  // namespace

extern const Check sm_missing{
    .name = "sm-missing",
    .title = "master subnet manager",
    .subjects = Subject::subnets,
    .finds = "no subnet manager is master",
    .trigger = "No port reports a master, and the subnet administrator does not answer.",
    .causes = "OpenSM has stopped, or the managed switch that ran it was restarted.",
    .remedy = "Start OpenSM, or a switch's manager.",
    .judge = judge_sm_missing,
};

}  // namespace diag::checks

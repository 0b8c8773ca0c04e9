#include "checks/subnet/subnet_evidence.hpp"

namespace diag::checks {
namespace {

void judge_sm_priority(const SubnetEvidence& fabric, Report& report) {
    if (const auto why = missing_managers(fabric)) return report.not_judged(fabric, *why);

    const std::vector<SubnetManager>& managers = *fabric.seen.managers;
    const auto is_master = [](const SubnetManager& each) { return each.info && each.info->is_master(); };
    const auto is_silent = [](const SubnetManager& each) { return !each.info; };
    if (count_of(managers, is_master) != 1)
        return report.not_judged(fabric,
                                 std::ranges::any_of(managers, is_silent) ? Missing::answer : Missing::other_finding);

    const SubnetManager& master = *std::ranges::find_if(managers, is_master);
    report.judged_unless(fabric, unless(std::ranges::none_of(managers, is_silent), Missing::answer));
    for (const auto& [at, info] : managers) {
        if (!info || !info->is_standby() || info->priority() <= master.info->priority()) continue;

        report.add({.places = {{fabric.port(at).place()[0]}},
                    .evidence =
                        fmt::format("the standby on {} has priority {}, and so outranks the master on {}, which has {}",
                                    owner_of(fabric, fabric.node(at.node).node()), info->priority(),
                                    owner_of(fabric, fabric.node(master.at.node).node()), master.info->priority()),
                    .next_step = "Unless it is taking over just now, give the intended master the highest priority, "
                                 "and both the same SM_Key",
                    .facts = compared(master.info->priority(), info->priority(), "priority"),
                    .names_place = true});
    }
}

}  // namespace

extern const Check sm_priority{
    .name = "sm-priority",
    .title = "managers' priorities",
    .subjects = Subject::subnets,
    .finds = "a standby subnet manager outranks the master",
    .trigger = "A standby has a higher priority than the master, which should then have handed the fabric over.",
    .causes = "A handover is under way or has failed, the managers have different SM_Keys, or a priority was mistyped.",
    .remedy = "Give the intended master the highest priority, and both the same SM_Key.",
    .judge = judge_sm_priority,
};

}  // namespace diag::checks

#include "checks/subnet/subnet_evidence.hpp"

namespace diag::checks {
namespace {

void judge_sm_multiple(const SubnetEvidence& fabric, Report& report) {
    if (const auto why = missing_managers(fabric)) return report.not_judged(fabric, *why);

    std::vector<Place> masters;
    bool all_answer = true;
    for (const SubnetManager& manager : *fabric.seen.managers) {
        all_answer = all_answer && manager.info;
        if (manager.info && manager.info->is_master()) masters.push_back({fabric.port(manager.at).place()[0]});
    }

    report.judged_unless(fabric, unless(all_answer || masters.size() > 1, Missing::answer));
    if (masters.size() < 2) return;

    report.add(
        {.severity = Severity::critical,
         .places = masters,
         .evidence = fmt::format("{} subnet managers are master at once, where there must be one", masters.size()),
         .next_step = "Stop all but one, and give them the same SM_Key",
         .facts = compared(1, masters.size(), "masters")});
}

}  // namespace

extern const Check sm_multiple{
    .name = "sm-multiple",
    .title = "rival subnet managers",
    .subjects = Subject::subnets,
    .finds = "several subnet managers are master",
    .trigger = "Two or more ports report that they are master.",
    .causes = "They have different SM_Keys, or two fabrics were just joined.",
    .remedy = "Stop all but one, and give them the same SM_Key.",
    .judge = judge_sm_multiple,
};

}  // namespace diag::checks

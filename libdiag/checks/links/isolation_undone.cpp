#include "checks/links/out_of_service.hpp"

namespace diag::checks {
namespace {

void judge_isolation_undone(const SubnetEvidence& fabric, Report& report) {
    for (const Isolation& each : fabric.snapshot.isolations) {
        const auto disabled = each.count_disabled(fabric.topology);
        const SubjectAt cable{place_of(each, fabric.names())};
        if (!fabric.topology.find(cable.ends[0].node_guid)) continue;  // it is another fabric's

        const bool may_not_have_begun = each.state == Isolation::State::disabling && disabled == 0U;
        if (may_not_have_begun || !report.judged_unless(cable, unless(disabled.has_value(), Missing::port_settings)) ||
            disabled == each.links.size())
            continue;

        const std::string how = each.state == Isolation::State::enabling
                                    ? "It has been enabled again, and has not yet passed its test"
                                    : "It is enabled again, by a restart of the switch or by hand";
        report.add(
            {.places = {cable.ends},
             .evidence = fmt::format("this link was isolated as {} {}. {}", each.id(), to_string(each.taken), how),
             .next_step = {"Isolate it again, or test it and bring it back", Advice::isolate_link},
             .facts = compared(each.links.size(), *disabled, "disabled_ports")});
    }
}

}  // namespace

extern const Check isolation_undone{
    .name = "isolation-undone",
    .title = "isolated links",
    .subjects = Subject::cables,
    .finds = "an isolated link is enabled again",
    .trigger = "The ledger of isolated links has the cable as out of service, and its port is not disabled.",
    .causes =
        "The switch has restarted, someone has enabled the port, or the link has failed its test when it was restored.",
    .remedy = "Isolate it again. If the cable has been mended, restore it, which tests it and ends the entry.",
    .judge = judge_isolation_undone,
};

}  // namespace diag::checks

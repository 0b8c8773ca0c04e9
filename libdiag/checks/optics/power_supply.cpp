#include "checks/check.hpp"

namespace diag::checks {
namespace {

std::size_t supplies_in(const Asic& asic) { return count_of(asic.supplies, &PowerSupply::present); }

void judge_power_supply(const FabricEvidence& fabric, Report& report) {
    if (!fabric.snapshot.cables) return report.cannot_run(Missing::cable_survey);

    const CableSurvey& survey = *fabric.snapshot.cables;
    if (std::ranges::all_of(survey.asics, [](const Asic& asic) { return asic.supplies.empty(); }))
        return report.cannot_run(Missing::chassis);

    for (const SeenNode& each : fabric.nodes()) {
        const Asic* asic = survey.asic_of(each.node().guid());
        if (!each.node().is_switch() ||
            !report.judged_unless(each, unless(asic != nullptr && !asic->supplies.empty(), Missing::supplies)))
            continue;

        // Some sites fit one supply to each switch.
        const auto has_more = [&](const Asic& other) {
            return other.psid == asic->psid && supplies_in(other) > supplies_in(*asic);
        };
        std::vector<std::string> faults;
        Severity severity = Severity::note;
        for (const PowerSupply& supply : asic->supplies) {
            if (supply.present && !supply.failed) continue;

            faults.push_back(
                fmt::format("power supply {} {}", supply.number, supply.present ? "reports a fault" : "is not fitted"));
            if (supply.failed || std::ranges::any_of(survey.asics, has_more)) severity = Severity::warning;
        }
        if (faults.empty()) continue;

        report.add({.severity = severity,
                    .places = {each.place()},
                    .evidence = join(faults, ", and "),
                    .next_step = "Check its power cord and its feed, and then replace it",
                    .facts = compared(asic->supplies.size(), asic->supplies.size() - faults.size(), "power_supplies")});
    }
}

}  // namespace

extern const Check power_supply{
    .name = "power-supply",
    .title = "power supplies",
    .subjects = Subject::switches,
    .finds = "a switch's power supply has failed, or is missing",
    .trigger =
        "An unmanaged switch, or ibdiagnet's output, shows a supply with an error or an alert, or an empty slot. An "
        "empty slot is a note if no "
        "switch of that kind has more supplies.",
    .causes = "A power cord is out, a feed is off, or the supply is broken.",
    .remedy = "Check the cord and the feed, and then replace the supply.",
    .judge = judge_power_supply,
};

}  // namespace diag::checks

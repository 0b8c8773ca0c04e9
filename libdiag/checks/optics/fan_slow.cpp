#include "checks/check.hpp"

namespace diag::checks {
namespace {

bool is_too_slow(const Fan& fan) { return fan.rpm < std::max<std::uint64_t>(fan.least_rpm.value_or(1), 1); }

// A switch that shows 0 for all has no fans, or cannot read them.
bool tells_its_fans(const Asic* asic) {
    return asic != nullptr && std::ranges::any_of(asic->fans, [](const Fan& fan) { return fan.rpm > 0; });
}

void judge_fan_slow(const FabricEvidence& fabric, Report& report) {
    if (!fabric.snapshot.cables) return report.cannot_run(Missing::cable_survey);
    if (std::ranges::all_of(fabric.snapshot.cables->asics, [](const Asic& asic) { return asic.fans.empty(); }))
        return report.cannot_run(Missing::chassis);

    for (const SeenNode& each : fabric.nodes()) {
        if (!each.node().is_switch()) continue;
        const Asic* asic = fabric.snapshot.cables->asic_of(each.node().guid());
        if (!tells_its_fans(asic)) {
            report.not_judged(each, Missing::fans);
            continue;
        }

        std::vector<std::string> faults;
        for (const Fan& fan : asic->fans) {
            if (!is_too_slow(fan)) continue;
            faults.push_back(fan.rpm == 0 ? fmt::format("fan {} stands still", fan.number)
                                          : fmt::format("fan {} turns at {} rpm, and needs {}", fan.number, fan.rpm,
                                                        *fan.least_rpm));
        }

        const bool has_limits =
            std::ranges::all_of(asic->fans, [](const Fan& fan) { return fan.least_rpm.has_value(); });
        report.judged_unless(each, unless(has_limits || !faults.empty(), Missing::limit));
        if (!faults.empty())
            report.add({.places = {each.place()},
                        .evidence = join(faults, "; "),
                        .next_step = "Reseat that fan's drawer, or replace it",
                        .facts = compared(asic->fans.size(), asic->fans.size() - faults.size(), "fans")});
    }
}

}  // namespace

extern const Check fan_slow{
    .name = "fan-slow",
    .title = "fans",
    .subjects = Subject::switches,
    .finds = "a switch's fan stands still, or turns too slowly",
    .trigger =
        "ibdiagnet's output shows a fan below the switch's own limit, or one that stands still beside others that "
        "turn.",
    .causes = "The fan is worn out or blocked, or its drawer is not seated.",
    .remedy = "Reseat the drawer, or replace it.",
    .judge = judge_fan_slow,
};

}  // namespace diag::checks

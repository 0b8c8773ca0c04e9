#include "checks/optics/light.hpp"

namespace diag::checks {
namespace {

// Returns whether it is too hot.
bool judge_temperature(const SubjectAt& subject, const char* what, std::optional<double> celsius,
                       std::optional<double> most, Report& report) {
    if (!report.judged_unless(subject, celsius ? unless(most.has_value(), Missing::limit) : Missing::temperature) ||
        *celsius < *most)
        return false;

    report.add({.places = {subject.place()},
                .evidence = fmt::format("{} is at {:.0f} C, and its limit is {:.0f}", what, *celsius, *most),
                .next_step = "Check the fans, the airflow and the room",
                .facts = {*most, *celsius, "celsius"},
                .weight = *celsius - *most});
    return true;
}

std::set<Guid> judge_switches(const FabricEvidence& fabric, Report& report) {
    std::set<Guid> hot;
    for (const SeenNode& each : fabric.nodes()) {
        if (!each.node().is_switch() || !each.is_in_scope()) continue;

        const Asic* found = fabric.snapshot.cables->asic_of(each.node().guid());
        const Asic asic = found == nullptr ? Asic{} : *found;
        if (judge_temperature({each.place()}, "the switch", asic.celsius, asic.most_celsius, report))
            hot.insert(asic.node_guid);
    }
    return hot;
}

void judge_overheating(const Evidence& evidence, Report& report) {
    if (!evidence.snapshot.cables) return report.cannot_run(Missing::cable_survey);

    std::set<Guid> hot_switches;
    for (const FabricSnapshot& fabric : evidence.snapshot.fabrics)
        hot_switches.merge(judge_switches({evidence, fabric}, report));

    std::set<std::pair<Guid, std::string>> listed;  // a twin-port module shows on two ports
    for (const SeenCable& cable : cables_to_judge(evidence, report)) {
        for (std::size_t side = 0; side < cable.sides.size(); ++side) {
            const Module* module = cable.sides[side].module();
            const Guid node = cable.sides[side].at.node_guid;
            if (module == nullptr || hot_switches.contains(node)) {
                report.not_judged(cable.sides[side], module == nullptr ? Missing::module : Missing::other_finding);
                continue;
            }

            const bool has_no_sensor = module->kind == Module::Kind::copper && !module->celsius;
            const bool is_hot = module->celsius_bounds.high && module->celsius >= module->celsius_bounds.high;
            if (has_no_sensor || (is_hot && !module->serial.empty() && !listed.emplace(node, module->serial).second))
                continue;
            judge_temperature({cable.place(side)}, "the module at the first end", module->celsius,
                              module->celsius_bounds.high, report);
        }
    }
}

}  // namespace

extern const Check overheating{
    .name = "overheating",
    .title = "temperatures",
    .subjects = Subject::devices,
    .finds = "a module or a switch is at its own temperature limit",
    .trigger = "It has reached the alarm limit that it reports itself.",
    .causes = "A failed fan, blocked airflow, or a hot room.",
    .remedy = "Check the fans and the airflow.",
    .judge = judge_overheating,
};

}  // namespace diag::checks

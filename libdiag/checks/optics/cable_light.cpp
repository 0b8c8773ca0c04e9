#include "checks/optics/light.hpp"

namespace diag::checks {
namespace {

std::optional<Missing> missing_light(const Module* module) {
    if (module == nullptr) return Missing::module;

    const auto is_measured = [](const Lane& lane) { return lane.receive_mw && lane.transmit_mw; };
    const auto is_lit = [](const Lane& lane) { return lane.receive_mw > dark_mw; };
    if (!std::ranges::all_of(module->lanes, is_measured) || std::ranges::none_of(module->lanes, is_lit))
        return Missing::light;

    // Without limits, lanes can still be compared, but not all can be found weak.
    return unless(module->receive_bounds.low && module->transmit_bounds.low, Missing::limit);
}

void judge_cable_light(const Evidence& evidence, Report& report) {
    for (const SeenCable& cable : cables_to_judge(evidence, report)) {
        const auto is_copper = [](const SeenCable::Side& side) {
            return side.module() != nullptr && side.module()->kind == Module::Kind::copper;
        };
        if (!cable.is_up || std::ranges::any_of(cable.sides, is_copper)) continue;

        const auto finding = weak_light(cable);
        for (const SeenCable::Side& side : cable.sides)
            report.judged_unless(side, finding ? std::nullopt : missing_light(side.module()));
        if (finding) report.add(*finding);
    }
}

}  // namespace

extern const Check cable_light{
    .name = "cable-light",
    .title = "light levels",
    .subjects = Subject::link_ends,
    .action = Action::clean,
    .finds = "a lane of an optical cable is dim",
    .trigger =
        "The lane sends or receives less light than the module's alarm limit, or 3.5 dB less than the module's other "
        "lanes.",
    .causes =
        "If the light is already weak when it is sent, that module is failing. If it is sent strong and arrives weak, "
        "the fibre is dirty or bent.",
    .remedy = "Replace the module, or clean the fibre, at the end that the finding names first.",
    .judge = judge_cable_light,
};

}  // namespace diag::checks

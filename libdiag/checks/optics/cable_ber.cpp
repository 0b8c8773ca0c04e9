#include "checks/optics/light.hpp"

namespace diag::checks {
namespace {

// Each rate that has a limit must be known.
std::optional<Missing> missing_rates(const SeenCable::Side& side) {
    const auto has_any = [](const BitErrorRates& rates) { return rates.raw || rates.effective || rates.symbol; };
    if (side.told == nullptr || !has_any(side.told->ber)) return Missing::error_rate;
    if (!has_any(side.most)) return Missing::limit;

    for (const auto& [name, rate] : kinds_of_ber) {
        if (side.most.*rate && !(side.told->ber.*rate)) return Missing::error_rate;
    }
    return std::nullopt;
}

// About the rate that is furthest above its limit.
std::optional<Finding> about_bit_errors(const SeenCable& cable, std::size_t side) {
    const auto& [at, told, most] = cable.sides[side];
    std::optional<Finding> worst;
    for (const auto& [name, rate] : kinds_of_ber) {
        if (told == nullptr || !(most.*rate) || told->ber.*rate <= 1.0001 * *(most.*rate)) continue;

        const double ber = *(told->ber.*rate);
        const double limit = *(most.*rate);
        if (worst && worst->weight >= ber / limit) continue;

        worst = {.places = {cable.place(side)},
                 .evidence = fmt::format(
                     "\"{}\" receives with a {} BER of {:.0e}, where the limit for {} with {} is {:.0e}", at.name, name,
                     ber, name_of(cable.rate.speed), told->fec ? fec_text(*told->fec) : "any FEC", limit),
                 .next_step = "Clean and reseat this cable at both ends; if it stays, replace it",
                 .facts = {limit, ber, "bit_error_ratio"},
                 .weight = ber / limit};
    }
    return worst;
}

void judge_cable_ber(const Evidence& evidence, Report& report) {
    for (const SeenCable& cable : cables_to_judge(evidence, report)) {
        if (!cable.is_up) continue;

        std::optional<Finding> worst;
        for (std::size_t side = 0; side < cable.sides.size(); ++side) {
            auto finding = about_bit_errors(cable, side);
            report.judged_unless(cable.sides[side], finding ? std::nullopt : missing_rates(cable.sides[side]));
            if (finding && (!worst || finding->weight > worst->weight)) worst = std::move(finding);
        }

        // Weak light is the cause, and its finding says which end to touch.
        if (worst && (evidence.settings.skipped.contains(cable_light.name) || !weak_light(cable)))
            report.add(std::move(*worst));
    }
}

}  // namespace

extern const Check cable_ber{
    .name = "cable-ber",
    .title = "bit errors",
    .subjects = Subject::link_ends,
    .action = Action::clean,
    .finds = "a link's bit error rate is above the limit",
    .trigger =
        "The raw, effective or symbol BER since the counters were cleared is above the limit for that speed, FEC and "
        "medium. At XDR the built-in table limits only the symbol BER; you can give your own.",
    .causes = "A dirty, bent or ageing cable.",
    .remedy = "Clean and reseat it at both ends. If it stays, replace it.",
    .judge = judge_cable_ber,
};

}  // namespace diag::checks

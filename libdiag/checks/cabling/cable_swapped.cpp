#include "checks/cabling/differences.hpp"

namespace diag::checks {
namespace {

void judge_cable_swapped(const SubnetEvidence& fabric, Report& report) {
    const auto differences = find_differences(fabric, report);
    if (!differences) return;
    cover_expected_cables(fabric, report);

    for (const auto& [one, other] : differences->swapped) {
        Finding finding{.places = {one, other},
                        .evidence = "these two cables have changed places",
                        .next_step = fmt::format("Swap the plugs in {} and {}", to_string(one[0]), to_string(other[0])),
                        .moves = {{.from = one[0], .to = other[0], .far = one[1]},
                                  {.from = other[0], .to = one[0], .far = other[1]}}};
        cite(finding, differences->planned);
        report.add(std::move(finding));
    }
}

}  // namespace

extern const Check cable_swapped{
    .name = "cable-swapped",
    .title = "swapped cables",
    .subjects = Subject::cables,
    .action = Action::move,
    .finds = "two cables have changed places",
    .trigger = "Each of two cables ends where the other is expected.",
    .causes = "Two plugs were mixed up.",
    .remedy = "Swap the two plugs that the finding names.",
    .judge = judge_cable_swapped,
};

}  // namespace diag::checks

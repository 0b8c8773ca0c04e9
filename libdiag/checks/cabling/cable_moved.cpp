#include "checks/cabling/differences.hpp"

namespace diag::checks {
namespace {

void judge_cable_moved(const SubnetEvidence& fabric, Report& report) {
    const auto differences = find_differences(fabric, report);
    if (!differences) return;
    cover_expected_cables(fabric, report);

    for (const auto& [now, expected, is_planned] : differences->moved) {
        Finding finding{.places = {now},
                        .evidence = "this cable is expected to end at " + to_string(expected),
                        .next_step = is_planned ? "Plug it in there; or correct the plan"
                                                : "Plug it in there; or save the fabric again",
                        .facts = {expected, now[1]},
                        .moves = {{.from = now[1], .to = expected, .far = now[0]}}};
        cite(finding, differences->planned);
        report.add(std::move(finding));
    }
}

}  // namespace

extern const Check cable_moved{
    .name = "cable-moved",
    .title = "moved cables",
    .subjects = Subject::cables,
    .action = Action::move,
    .finds = "one end of a cable is in another port",
    .trigger = "One end is where it is expected, and the other is not.",
    .causes = "It was plugged back into the wrong port.",
    .remedy = "Move it back, or save the fabric again.",
    .judge = judge_cable_moved,
};

}  // namespace diag::checks

#include "checks/cabling/differences.hpp"

namespace diag::checks {
namespace {

void judge_cable_missing(const SubnetEvidence& fabric, Report& report) {
    const auto differences = find_differences(fabric, report);
    if (!differences) return;
    cover_expected_cables(fabric, report);

    for (const Place& cable : differences->missing_cables) {
        Finding finding{.places = {cable},
                        .evidence = "this cable is expected, and has no link",
                        .next_step = "Check that it is plugged in, and that both ports are enabled"};
        cite(finding, differences->planned);
        report.add(std::move(finding));
    }
}

}  // namespace

extern const Check cable_missing{
    .name = "cable-missing",
    .title = "missing cables",
    .subjects = Subject::cables,
    .action = Action::connect,
    .places_lack_links = true,
    .finds = "an expected cable is gone",
    .trigger = "Both nodes are there, and the expected cable between them has no link.",
    .causes = "It is unplugged or broken, or a port is disabled.",
    .remedy = "Plug it in, and check that both ports are enabled.",
    .judge = judge_cable_missing,
};

}  // namespace diag::checks

#include "checks/cabling/differences.hpp"
#include "checks/links/out_of_service.hpp"
#include "checks/optics/down_cause.hpp"

namespace diag::checks {
namespace {

void judge_cable_missing(const SubnetEvidence& fabric, Report& report) {
    const auto differences = find_differences(fabric, report);
    if (!differences) return;
    cover_expected_cables(fabric, report);

    for (const Place& cable : differences->missing_cables) {
        if (is_left_to_link_disabled(fabric, cable)) continue;

        Finding finding{.places = {cable},
                        .evidence = "this cable is expected, and has no link",
                        .next_step = "Check that it is plugged in, and that both ports are enabled"};
        add_down_cause(finding, fabric.snapshot);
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

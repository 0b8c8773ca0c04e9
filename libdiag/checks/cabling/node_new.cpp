#include "checks/cabling/differences.hpp"

namespace diag::checks {
namespace {

void judge_node_new(const SubnetEvidence& fabric, Report& report) {
    if (!fabric.seen.plans.empty() && !fabric.seen.expected) return report.cannot_run(Missing::guids_in_plan);
    const auto differences = find_differences(fabric, report);
    if (!differences) return;

    for (const SeenNode& node : fabric.nodes()) report.judged(node);
    for (const FabricPart& part : differences->new_parts)
        report.add({.places = part.places,
                    .evidence = part.main_node + " is not expected" + part.others_text(),
                    .next_step = save_again});
}

}  // namespace

extern const Check node_new{
    .name = "node-new",
    .title = "unexpected nodes",
    .subjects = Subject::nodes,
    .action = Action::remove,
    .finds = "a node is not expected",
    .trigger = "A node is neither in the saved fabric that is expected nor in a plan given beside it.",
    .causes = "It was added, or was off when the fabric was saved.",
    .remedy = "If the change is intended, save the fabric again, as JSON.",
    .judge = judge_node_new,
};

}  // namespace diag::checks

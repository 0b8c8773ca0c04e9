#include "checks/cabling/differences.hpp"

namespace diag::checks {
namespace {

void judge_node_replaced(const SubnetEvidence& fabric, Report& report) {
    if (!fabric.seen.expected)
        return report.cannot_run(fabric.seen.plans.empty() ? Missing::expected_fabric : Missing::guids_in_plan);
    for (const SeenNode& node : fabric.nodes()) report.judged(node);

    for (const Replacement& each : fabric.seen.replaced) {
        const SeenNode now = fabric.node(*fabric.topology.find(each.is));
        if (now.node().is_aggregation_node()) continue;

        report.add(
            {.severity = Severity::note,
             .places = {now.place()},
             .evidence = fmt::format("{} has replaced {}, in the same place and under the same name",
                                     describe_place(now.node(), std::nullopt, fabric.names()), to_string(each.was)),
             .next_step = save_again,
             .facts = {End{.node_guid = each.was, .guid = each.was}, now.place()[0]}});
    }
}

}  // namespace

extern const Check node_replaced{
    .name = "node-replaced",
    .title = "replaced nodes",
    .subjects = Subject::nodes,
    .finds = "a node has a new GUID (a note)",
    .trigger = "A node has the name and the place that another one had in the saved fabric that is expected.",
    .causes = "A switch or an adapter was replaced.",
    .remedy = "Save the fabric again, and correct the node name map.",
    .judge = judge_node_replaced,
};

}  // namespace diag::checks

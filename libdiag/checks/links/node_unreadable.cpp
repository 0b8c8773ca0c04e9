#include "checks/check.hpp"

namespace diag::checks {
namespace {

void judge_node_unreadable(const FabricEvidence& fabric, Report& report) {
    // For each node, its first fault, or else its first gap.
    std::map<NodeIndex, const Gap*> gaps;
    for (const Gap& gap : fabric.topology.gaps) {
        if (gap.kind != Gap::Kind::missing_detail) continue;
        const Gap*& first = gaps[gap.node];
        if (first == nullptr || (gap.is_a_fault() && !first->is_a_fault())) first = &gap;
    }
    if (fabric.is_saved() && gaps.empty()) return report.cannot_run(Missing::live_nodes);

    for (const SeenNode& node : fabric.nodes()) {
        const Gap* gap = gaps.contains(node.index) ? gaps.at(node.index) : nullptr;
        if (!report.judged_unless(node, unless(gap == nullptr || gap->is_a_fault(), Missing::view)) || gap == nullptr)
            continue;

        report.add({.places = {gap->port > 0 ? fabric.port({gap->node, *gap->port}).place() : node.place()},
                    .evidence = gap->error.message,
                    .next_step = "Run this again; if it stays, check that node's firmware"});
    }
}

}  // namespace

extern const Check node_unreadable{
    .name = "node-unreadable",
    .title = "nodes' answers",
    .subjects = Subject::nodes,
    .finds = "a node answers only some requests",
    .trigger = "The node says who it is, but a request for one of its other attributes fails.",
    .causes = "Its management agent is overloaded or faulty.",
    .remedy = "Check again. If the finding stays, check that node's firmware.",
    .judge = judge_node_unreadable,
};

}  // namespace diag::checks

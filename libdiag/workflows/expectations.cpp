#include "workflows/expectations.hpp"

#include "analysis/changes.hpp"
#include "analysis/plan_matching.hpp"
#include "formats/stand_in_guids.hpp"

namespace diag {

Result<void> expect(Snapshot& snapshot, Expectations expectations) {
    if (expectations.empty() || snapshot.fabrics.empty()) return {};
    FabricSnapshot& fabric = snapshot.fabrics[0];
    const auto hosts = Hosts::group(fabric.topology, snapshot.names, snapshot.host_pattern);
    if (!hosts) return hosts.error();
    fabric.plans = std::move(expectations.plans);
    match_plans(fabric.plans, fabric.topology, snapshot.names, *hosts);
    fabric.expected.reset();
    fabric.replaced.clear();
    fabric.changes.reset();

    if (expectations.capture) {
        if (expectations.capture->cables) expectations.capture->cables->sort();
        fabric.changes = changes_between(*expectations.capture, snapshot);
    }

    if (!expectations.saved) return {};
    Topology then = with_node_guids_of(std::move(*expectations.saved), fabric.topology);
    fabric.replaced = adopt_replacements(then, fabric.topology, snapshot.names);
    fabric.expected = Reference{std::move(then)};
    return {};
}

}  // namespace diag

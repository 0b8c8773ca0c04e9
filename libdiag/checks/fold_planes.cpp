#include "checks/fold_planes.hpp"

#include <algorithm>

namespace diag {
namespace {

using Plugs = std::set<PortRef>;  // each by its lead

// Empty unless the place is on a cable with planes.
Plugs plugs_at(const Place& place, const FabricEvidence& fabric) {
    Plugs plugs;
    bool has_several_planes = false;
    for (const End& end : place) {
        const auto node = end.port ? fabric.topology.find(end.node_guid) : std::nullopt;
        if (!node) continue;

        plugs.insert(fabric.planes.lead_of({*node, *end.port}));
        has_several_planes = has_several_planes || fabric.planes.plug_of({*node, *end.port}).size() > 1;
    }
    return has_several_planes ? plugs : Plugs();
}

// Leaves one place for each cable, and returns those cables. None if it has another kind of place.
std::set<Plugs> fold_places(Finding& finding, const FabricEvidence& fabric) {
    std::set<Plugs> cables;
    std::erase_if(finding.places, [&](const Place& place) {
        const Plugs plugs = plugs_at(place, fabric);
        return !cables.insert(plugs).second && !plugs.empty();
    });
    return cables.contains({}) ? std::set<Plugs>() : cables;
}

}  // namespace

void fold_planes(Findings& findings, const FabricEvidence& fabric) {
    if (!fabric.planes.exist()) return;
    std::ranges::stable_sort(findings, std::greater(),
                             [](const Finding& each) { return std::pair(each.severity, each.weight); });

    std::map<std::set<Plugs>, std::size_t> positions;
    for (Finding& finding : std::exchange(findings, {})) {
        const std::set<Plugs> cables = fold_places(finding, fabric);
        const auto [position, is_new] = positions.try_emplace(cables, findings.size());
        if (is_new || cables.empty()) {
            findings.push_back(std::move(finding));
            continue;
        }

        Finding& kept = findings[position->second];
        if (!finding.facts.counts.empty()) kept.evidence += "; on another plane, " + finding.evidence;
        std::ranges::move(finding.facts.counts, std::back_inserter(kept.facts.counts));
    }
}

}  // namespace diag

#include "checks/links/out_of_service.hpp"

namespace diag::checks {

extern const Check link_disabled;

Place place_of(const Isolation& isolation, const NameMap& names) {
    Place place;
    for (const Isolation::End& end : {isolation.links.at(0).disabled, isolation.links.at(0).far}) {
        if (end.node_guid)
            place.push_back(
                {names.find(end.node_guid).value_or(end.name), end.node_guid, end.guid, end.port, "", "", end.panel});
    }
    return place;
}

bool is_left_to_link_disabled(const FabricEvidence& fabric, const Place& cable) {
    return !fabric.settings.skipped.contains(link_disabled.name) && std::ranges::any_of(cable, [&](const End& end) {
        const auto at = fabric.topology.find(end.node_guid, end.port.value_or(0));
        return at && fabric.topology.port(*at).is_disabled();
    });
}

std::vector<const Isolation*> isolations_in_force(const FabricEvidence& fabric) {
    std::vector<const Isolation*> in_force;
    for (const Isolation& each : fabric.snapshot.isolations) {
        if (each.count_disabled(fabric.topology) > 0U && !fabric.settings.skipped.contains(link_disabled.name))
            in_force.push_back(&each);
    }
    return in_force;
}

void leave_to_isolations(Findings& findings, const FabricEvidence& fabric) {
    std::set<PortId> ends;
    for (const Isolation* each : isolations_in_force(fabric)) {
        for (const Isolation::Link& link : each->links) ends.insert({link.disabled.id(), link.far.id()});
    }

    const auto is_isolated = [&](const Place& place) {
        return place[0].guid && place[0].port && ends.contains({.guid = place[0].guid, .number = *place[0].port});
    };
    std::erase_if(findings, [&](const Finding& finding) {
        return !finding.facts.counts.empty() && std::ranges::all_of(finding.places, is_isolated);
    });
}

}  // namespace diag::checks

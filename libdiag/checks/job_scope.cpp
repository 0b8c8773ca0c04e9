#include "checks/job_scope.hpp"

#include <algorithm>

namespace diag {
namespace {

// Ports, and without a number their nodes.
using JobScope = std::set<std::pair<Guid, std::optional<PortNumber>>>;

void add_cable(JobScope& scope, const Topology& topology, PortRef at) {
    for (const PortRef end : {at, topology.port(at).peer.value_or(at)}) {
        scope.emplace(topology.nodes[end.node].guid(), end.port);
        scope.emplace(topology.nodes[end.node].guid(), std::nullopt);
    }
}

JobScope used_by_job(const FabricSnapshot& fabric) {
    JobScope scope;
    for (const PortRef at : fabric.job_ports) add_cable(scope, fabric.topology, at);
    for (const RouteFault& fault : fabric.routes->faults) add_cable(scope, fabric.topology, fault.at);
    for (const PortId& id : fabric.past_job_ports) scope.emplace(id.guid, id.number);
    return scope;
}

// Where the job's hosts should be: their links there, and all of a switch that has gone with them.
void add_expected_places(JobScope& scope, const FabricSnapshot& fabric, const Reference& reference) {
    const Topology& then = reference.topology;
    for (const std::string& name : fabric.job) {
        const Host* host = reference.hosts.find(name);
        if (host == nullptr) continue;

        for (const PortRef at : host->ports) {
            add_cable(scope, then, at);

            const Node& leaf = then.nodes[then.port(at).peer->node];
            if (fabric.topology.find(leaf.guid())) continue;
            for (PortNumber port = 1; port <= leaf.port_count(); ++port) scope.emplace(leaf.guid(), port);
        }
    }
}

}  // namespace

void narrow_to_job(Findings& findings, const FabricSnapshot& fabric) {
    JobScope scope = used_by_job(fabric);
    for (const Reference* reference : fabric.references()) add_expected_places(scope, fabric, *reference);

    const std::set<std::string> members(fabric.job.begin(), fabric.job.end());
    const auto is_inside = [&](const End& end) {
        return scope.contains({end.node_guid, end.port}) || members.contains(end.name.substr(0, end.name.find(' ')));
    };

    const bool lacks_adapters = std::ranges::any_of(findings, [&](const Finding& finding) {
        return finding.lacks_adapters &&
               std::ranges::any_of(finding.places, [&](const Place& place) { return is_inside(place[0]); });
    });
    std::erase_if(findings, [&](Finding& finding) {
        if (lacks_adapters && finding.may_hide_adapters) return false;

        const bool had_places = !finding.places.empty();
        std::erase_if(finding.places, [&](const Place& place) { return std::ranges::none_of(place, is_inside); });
        return had_places && finding.places.empty();
    });
}

}  // namespace diag

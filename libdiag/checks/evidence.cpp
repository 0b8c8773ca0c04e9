#include "checks/evidence.hpp"

#include <algorithm>

namespace diag {
namespace {

Place ends_of(const Snapshot& snapshot, const LocalPort& port) {
    const End own{snapshot.host_name + " " + port.device, {}, port.guid(), port.number, port.device};
    for (const FabricSnapshot& fabric : snapshot.fabrics) {
        const auto at = fabric.topology.find_port(port.guid());
        if (const auto peer = at ? fabric.topology.port(*at).peer : std::nullopt)
            return {own, end_of(fabric.topology, *peer, snapshot.names)};
    }
    return {own};
}

}  // namespace

Place WatchedCable::place() const {
    const PortSample& near = seen[0]->port;
    if (!near.facts.peer_guid) return {end_of(near)};
    const auto far = std::ranges::find_if(seen, [&](const Activity* each) { return each->port.id != near.id; });
    return {
        end_of(near),
        far != seen.end()
            ? end_of((*far)->port)
            : End{near.facts.peer_name, {}, near.facts.peer_guid, near.facts.peer_port, "", "", near.facts.peer_panel}};
}

const Port& SeenPort::near() const { return fabric.topology.port(at); }
const Port& SeenPort::far() const { return fabric.topology.port(*near().peer); }
Place SeenPort::place() const { return cable_at(fabric.topology, at, fabric.names()); }
bool SeenPort::is_in_scope() const { return fabric.seen.job.empty() || fabric.job_scope.contains(at); }

const Node& SeenNode::node() const { return fabric.topology.nodes[index]; }
Place SeenNode::place() const { return {end_of(fabric.topology, index, fabric.names())}; }
bool SeenNode::is_in_scope() const { return fabric.port({index, 0}).is_in_scope(); }

FabricEvidence::FabricEvidence(const Evidence& all, const FabricSnapshot& fabric)
    : Evidence(all), seen(fabric), topology(fabric.topology), planes(topology) {
    for (const PortRef at : fabric.job_ports) {
        const PortRef peer = topology.port(at).peer.value_or(at);
        job_scope.insert({at, peer, {at.node, 0}, {peer.node, 0}});
    }
}

std::vector<SeenNode> FabricEvidence::nodes() const {
    std::vector<SeenNode> all;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) all.push_back(node(index));
    return all;
}

std::vector<SeenPort> FabricEvidence::cables() const {
    const auto switches_first = [&](PortRef at) { return std::pair(!topology.nodes[at.node].is_switch(), at); };

    std::vector<SeenPort> all;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& near = topology.nodes[index];
        for (PortNumber number = 1; number <= near.port_count(); ++number) {
            const auto peer = near.ports[number].peer;
            if (!peer || switches_first({index, number}) > switches_first(*peer)) continue;

            if (!topology.is_inner_link({index, number})) all.push_back(port({index, number}));
        }
    }
    return all;
}

HostEvidence::HostEvidence(const Evidence& all, std::span<const PortRole> roles) : Evidence(all), seen(*snapshot.host) {
    for (const HostPort& each : seen.ports) ports.push_back({each, roles[ports.size()], ends_of(snapshot, each.port)});
}

std::vector<WatchedPort> group_by_port(const Snapshot& snapshot) {
    std::map<PortId, WatchedPort> grouped;
    std::set<Guid> read_from_fabric;
    for (const Activity& each : snapshot.activity) {
        if (each.port.up || !each.driver_growth.empty()) grouped[each.port.id].seen.push_back(&each);
        if (snapshot.host && each.port.id.guid && each.port.has_counters()) read_from_fabric.insert(each.port.id.guid);
    }

    std::vector<WatchedPort> ports;
    for (auto& [id, port] : grouped) {
        port.counts_on_fabric = id.is_local() && read_from_fabric.contains(port.port().facts.guid);
        ports.push_back(std::move(port));
    }
    return ports;
}

std::vector<WatchedCable> group_by_cable(const Snapshot& snapshot) {
    std::map<std::pair<PortId, PortId>, WatchedCable> grouped;
    for (const Activity& each : snapshot.activity) {
        const PortId peer = each.port.facts.peer();
        grouped[std::minmax(each.port.id, peer)].seen.push_back(&each);
    }

    std::vector<WatchedCable> cables;
    for (auto& [ends, cable] : grouped) cables.push_back(std::move(cable));
    return cables;
}

}  // namespace diag

#include "fabric/topology.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace diag {

void Node::set_port_info(PortNumber number, PortInfo port_info) {
    port_info.write(PortInfo::m_key_field, 0);  // topologies get saved and passed around
    Port& port = ports[number];
    port.info = port_info;
    if (!is_switch() || number == 0) {
        port.lid = port_info.lid();
        port.lmc = port_info.lmc();
    }
    const std::optional<PortInfo>& end = end_port(number).info;
    port.rate = port_info.active_rate(end ? end->capabilities() : Capabilities{});
    // Without port 0's capabilities, a fast link would pass for QDR.
    if (!end && (port_info.read(PortInfo::ext_active_field) != 0 || port_info.read(PortInfo::ext2_active_field) != 0)) {
        port.rate.speed = Speed::unknown;
    }
}

std::pair<NodeIndex, bool> Topology::add_node(const NodeInfo& info) {
    const auto [entry, added] = by_guid_.try_emplace(info.guid(), static_cast<NodeIndex>(nodes.size()));
    if (added) nodes.push_back({.info = info, .ports = std::vector<Port>(info.port_count() + 1U)});
    return {entry->second, added};
}

std::optional<NodeIndex> Topology::find(Guid node_guid) const {
    const auto found = by_guid_.find(node_guid);
    return found == by_guid_.end() ? std::nullopt : std::optional(found->second);
}

bool Topology::connect(PortRef one, PortRef other) {
    const auto is_free_for = [&](PortRef at, PortRef peer) {
        return at.port >= 1 && at.port <= nodes[at.node].port_count() && port(at).peer.value_or(peer) == peer;
    };
    if (!is_free_for(one, other) || !is_free_for(other, one)) return false;
    port(one).peer = other;
    port(other).peer = one;
    return true;
}

void Topology::sort() {
    std::ranges::sort(nodes, {}, &Node::guid);
    std::vector<NodeIndex> moved_to(nodes.size());
    for (NodeIndex index = 0; index < nodes.size(); ++index) {
        moved_to[std::exchange(by_guid_.at(nodes[index].guid()), index)] = index;
    }
    for (Node& node : nodes) {
        for (Port& each : node.ports) {
            if (each.peer) each.peer->node = moved_to[each.peer->node];
        }
    }
    if (origin) origin->node = moved_to[origin->node];
    for (Gap& gap : gaps) gap.node = moved_to[gap.node];
    std::ranges::sort(gaps, {}, [](const Gap& gap) { return std::tie(gap.node, gap.port, gap.error.message); });
}

std::string_view name_of(Topology::Source source) {
    switch (source) {
        case Topology::Source::walk: return "smp";
        case Topology::Source::subnet_administrator: return "sa";
        case Topology::Source::file: break;
    }
    return "file";
}

}  // namespace diag

#include "model/topology.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

namespace diag {

bool Node::is_aggregation_node() const {
    const bool has_its_device_id = info.vendor_id() == 0x02C9 && info.device_id() == 0xCF09;
    return info.type() == NodeType::adapter &&
           (has_its_device_id || description.value_or("").ends_with("Aggregation Node"));
}

std::vector<PortNumber> Node::planes_of(PortNumber number) const {
    if (is_switch() || !ports[number].guid) return {number};
    std::vector<PortNumber> planes;
    for (PortNumber other = 1; other <= port_count(); ++other) {
        if (ports[other].guid == ports[number].guid) planes.push_back(other);
    }
    return planes;
}

bool Node::is_further_plane(PortNumber number) const {
    return number > 1 && !is_switch() && planes_of(number).front() != number;
}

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
    const auto [entry, added] = by_guid.try_emplace(info.guid(), static_cast<NodeIndex>(nodes.size()));
    if (added) nodes.push_back({.info = info, .ports = std::vector<Port>(info.port_count() + 1U)});
    return {entry->second, added};
}

std::optional<NodeIndex> Topology::find(Guid node_guid) const {
    const auto found = by_guid.find(node_guid);
    return found == by_guid.end() ? std::nullopt : std::optional(found->second);
}

std::optional<PortRef> Topology::find(Guid node_guid, PortNumber number) const {
    const auto node = find(node_guid);
    if (!node || number > nodes[*node].port_count()) return std::nullopt;
    return PortRef{*node, number};
}

std::optional<PortRef> Topology::find_port(Guid port_guid) const {
    for (NodeIndex index = 0; index < nodes.size() && port_guid; ++index) {
        const Node& node = nodes[index];
        for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
            if (node.port_guid(number) == port_guid) return PortRef{index, number};
        }
    }
    return std::nullopt;
}

std::optional<PortRef> Topology::find_lid(Lid lid) const {
    for (NodeIndex index = 0; index < nodes.size() && lid.is_unicast(); ++index) {
        for (PortNumber number = 0; number <= nodes[index].last_end_port(); ++number) {
            const Port& each = port({index, number});
            const unsigned lmc = each.lmc.value_or(0);
            if (each.lid && each.lid->value >> lmc == lid.value >> lmc) return PortRef{index, number};
        }
    }
    return std::nullopt;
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

void Topology::disconnect(PortRef at) {
    if (const auto peer = std::exchange(port(at).peer, std::nullopt)) port(*peer).peer.reset();
}

bool Topology::is_ring_link(PortRef at) const {
    const auto is_ring_port = [&](PortRef end) {
        return (end.port == 145 || end.port == 146) && nodes[end.node].is_switch();
    };
    if (!is_ring_port(at) || !port(at).peer || !is_ring_port(*port(at).peer)) return false;

    const Guid near = nodes[at.node].info.system_image_guid();
    const Guid far = nodes[port(at).peer->node].info.system_image_guid();
    return near == far || !near || !far;
}

bool Topology::is_inner_link(PortRef at) const {
    const auto peer = port(at).peer;
    return nodes[at.node].is_aggregation_node() || (peer && nodes[peer->node].is_aggregation_node()) ||
           is_ring_link(at);
}

std::optional<NodeIndex> Topology::switch_behind(PortRef at) const {
    const auto peer = port(at).peer;
    return peer && nodes[peer->node].is_switch() && !is_ring_link(at) ? std::optional(peer->node) : std::nullopt;
}

void Topology::sort() {
    std::ranges::sort(nodes, {}, &Node::guid);
    std::vector<NodeIndex> moved_to(nodes.size());
    for (NodeIndex index = 0; index < nodes.size(); ++index) {
        moved_to[std::exchange(by_guid.at(nodes[index].guid()), index)] = index;
    }
    for (Node& node : nodes) {
        for (Port& each : node.ports) {
            if (each.peer) each.peer->node = moved_to[each.peer->node];
        }
    }
    if (origin) origin->node = moved_to[origin->node];
    for (Gap& gap : gaps) gap.node = moved_to[gap.node];
    for (LostLink& link : lost_links) link.at.node = moved_to[link.at.node];
    std::ranges::sort(gaps, {}, [](const Gap& gap) { return std::tie(gap.node, gap.port, gap.error.message); });
}

void note_lost_links(const Topology& before, Topology& now) {
    std::set<PortRef> noted;
    const auto if_down = [&](Guid guid, PortNumber number) -> std::optional<PortRef> {
        const auto node = now.find(guid);
        if (!node || number > now.nodes[*node].port_count()) return std::nullopt;
        const Port& port = now.port({*node, number});
        return port.info && !port.is_linked() ? std::optional(PortRef{*node, number}) : std::nullopt;
    };

    const auto add = [&](Guid guid, LostLink link) {
        const auto at = if_down(guid, link.at.port);
        if (!at || !noted.insert(*at).second) return;
        if (const auto far = if_down(link.peer_guid, link.peer_port)) noted.insert(*far);
        link.at = *at;
        now.lost_links.push_back(std::move(link));
    };

    for (const LostLink& link : before.lost_links) add(before.nodes[link.at.node].guid(), link);
    for (const Node& node : before.nodes) {
        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            const Port& port = node.ports[number];
            const Node* peer = port.peer ? &before.nodes[port.peer->node] : nullptr;
            if (peer != nullptr)
                add(node.guid(), {{0, number},
                                  peer->guid(),
                                  port.peer->port,
                                  peer->description.value_or(""),
                                  {},
                                  peer->is_switch()});
            if (peer == nullptr && port.is_linked()) add(node.guid(), {{0, number}});
        }
    }
}

bool has_planes(const Topology& topology) {
    return std::ranges::any_of(topology.nodes, [](const Node& node) {
        for (PortNumber number = 2; number <= node.last_end_port(); ++number) {
            if (node.is_further_plane(number)) return true;
        }
        return false;
    });
}

std::vector<NodeIndex> parts_of(const Topology& topology) {
    std::vector<NodeIndex> parts(topology.nodes.size());
    std::vector<bool> seen(parts.size());
    for (NodeIndex start = 0; start < parts.size(); ++start) {
        if (seen[start]) continue;
        seen[start] = true;
        for (std::vector<NodeIndex> open{start}; !open.empty();) {
            const NodeIndex node = open.back();
            open.pop_back();
            parts[node] = start;
            if (!topology.nodes[node].is_switch()) continue;

            for (PortNumber number = 1; number <= topology.nodes[node].port_count(); ++number) {
                const auto next = topology.switch_behind({node, number});
                if (!next || seen[*next]) continue;
                seen[*next] = true;
                open.push_back(*next);
            }
        }
    }
    return parts;
}

std::optional<Headroom> headroom_of(const Topology& topology, PortRef at, Ability ability) {
    const auto choices_at = [&](PortRef end) -> std::optional<PortInfo::Choices> {
        const Port& port = topology.port(end);
        if (!port.info || !topology.end_port(end).info) return std::nullopt;
        const Capabilities capabilities = topology.end_port(end).info->capabilities();
        const bool supported = ability == Ability::supported;
        PortInfo::Choices choices = supported ? port.info->supported(capabilities) : port.info->enabled(capabilities);
        if (supported ? port.fdr10_supported : port.fdr10_enabled)
            choices.speeds |= 1U << static_cast<unsigned>(Speed::fdr10);
        return choices;
    };
    const auto peer = topology.port(at).peer;
    const auto near = choices_at(at);
    const auto far = peer ? choices_at(*peer) : std::nullopt;
    if (!near || !far) return std::nullopt;
    return Headroom{topology.port(at).rate, near->best_with(*far)};
}

std::vector<std::optional<unsigned>> distances_from(const Topology& topology, PortRef start) {
    std::vector<std::optional<unsigned>> distances(topology.nodes.size());
    distances[start.node] = 0;
    std::vector<NodeIndex> queue{start.node};
    for (std::size_t next = 0; next < queue.size(); ++next) {
        const Node& node = topology.nodes[queue[next]];
        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            const auto peer = node.ports[number].peer;
            const bool forwards = node.is_switch() || (next == 0 && number == start.port);
            if (!forwards || !peer || distances[peer->node]) continue;
            distances[peer->node] = *distances[queue[next]] + 1;
            queue.push_back(peer->node);
        }
    }
    return distances;
}

unsigned longest_probe(const Topology& topology) {
    if (!topology.origin) return 0;
    const auto distances = distances_from(topology, *topology.origin);
    unsigned longest = 0;
    for (NodeIndex index = 0; index < distances.size(); ++index) {
        const Node& node = topology.nodes[index];
        const bool leads_on = node.is_switch() && std::ranges::count_if(node.ports, [](const Port& port) {
                                                      return port.peer.has_value();
                                                  }) > 1;
        if (distances[index]) longest = std::max(longest, *distances[index] + (leads_on ? 1 : 0));
    }
    return longest;
}

std::string_view name_of(Topology::Source source) {
    switch (source) {
        case Topology::Source::walk: return "smp";
        case Topology::Source::subnet_administrator: return "sa";
        case Topology::Source::sysfs: return "sysfs";
        case Topology::Source::file: break;
    }
    return "file";
}

std::string_view name_of(Panel panel) {
    return std::array<std::string_view, 5>{"", "qm8700_split", "qm9700", "qm9700_split", "q3400"}.at(
        static_cast<std::size_t>(panel));
}

std::string_view name_of(Gap::Kind kind) {
    return std::array<std::string_view, 3>{"silent_peer", "missing_detail", "duplicate_guid"}.at(
        static_cast<std::size_t>(kind));
}

}  // namespace diag

#include "analysis/planes.hpp"

#include <algorithm>

#include "model/name_map.hpp"

namespace diag {
namespace {

// By their system GUID, or else by their name.
std::vector<std::vector<NodeIndex>> switches_with_planes(const Topology& topology) {
    std::vector<NodeIndex> asics;
    std::map<Guid, std::size_t> holders;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        if (!node.is_switch() || panel_of(node) != Panel::q3400) continue;
        asics.push_back(index);
        ++holders[node.info.system_image_guid()];
    }

    std::map<std::pair<Guid, std::string>, std::vector<NodeIndex>> grouped;
    for (const NodeIndex index : asics) {
        const Node& node = topology.nodes[index];
        const Guid system = node.info.system_image_guid();
        if (system && holders[system] > 1) {
            grouped[{system, ""}].push_back(index);
        } else if (plane_of(node)) {
            grouped[{{}, short_name(*node.description)}].push_back(index);
        }
    }

    const auto plane_at = [&](NodeIndex index) { return plane_of(topology.nodes[index]); };
    const auto share_a_plane = [&](NodeIndex one, NodeIndex other) {
        return plane_at(one) && plane_at(one) == plane_at(other);
    };
    std::vector<std::vector<NodeIndex>> switches;
    for (auto& [key, members] : grouped) {
        std::ranges::stable_sort(members, {}, plane_at);
        // Otherwise several switches have one name.
        if (std::ranges::adjacent_find(members, share_a_plane) == members.end()) switches.push_back(std::move(members));
    }
    return switches;
}

void add_plane(CableEnd& whole, CableEnd plane, bool has_own_lanes) {
    for (const auto rate : {&BitErrorRates::raw, &BitErrorRates::effective, &BitErrorRates::symbol})
        whole.ber.*rate = std::max(whole.ber.*rate, plane.ber.*rate);
    if (!whole.fec) whole.fec = plane.fec;
    if (whole.last_down.value_or(0) == 0 && plane.last_down) whole.last_down = plane.last_down;
    if (!whole.unread) whole.unread = std::move(plane.unread);
    if (whole.down_reason.empty()) whole.down_reason = std::move(plane.down_reason);

    if (!whole.module) {
        whole.module = std::move(plane.module);
    } else if (plane.module && has_own_lanes) {
        std::ranges::copy(plane.module->lanes, std::back_inserter(whole.module->lanes));
    }
}

}  // namespace

Planes::Planes(const Topology& topology) : topology_(topology) {
    for (const std::vector<NodeIndex>& members : switches_with_planes(topology)) {
        for (const NodeIndex member : members) {
            if (members.size() > 1) asics_[member] = members;
        }
    }
    exist_ = !asics_.empty() || has_planes(topology);
}

std::vector<NodeIndex> Planes::asics_with(NodeIndex node) const {
    const auto found = asics_.find(node);
    return found == asics_.end() ? std::vector{node} : found->second;
}

std::vector<PortRef> Planes::plug_of(PortRef at) const {
    const Node& node = topology_.nodes[at.node];
    if (!exist_ || at.port > node.port_count() || (node.is_switch() && label_of(Panel::q3400, at.port).empty()))
        return {at};

    std::vector<PortRef> ports;
    for (const NodeIndex asic : asics_with(at.node)) {
        if (at.port > topology_.nodes[asic].port_count()) continue;
        for (const PortNumber plane : topology_.nodes[asic].planes_of(at.port)) ports.push_back({asic, plane});
    }
    return ports;
}

PortRef Planes::lead_of(PortRef at) const {
    const std::vector<PortRef> ports = plug_of(at);
    if (ports.size() == 1) return at;

    const auto linked =
        std::ranges::find_if(ports, [&](PortRef each) { return topology_.port(each).peer.has_value(); });
    return linked == ports.end() ? ports.front() : *linked;
}

std::size_t Planes::links_of(PortRef at) const {
    return static_cast<std::size_t>(
        std::ranges::count_if(plug_of(at), [&](PortRef each) { return topology_.port(each).is_linked(); }));
}

LinkRate Planes::cable_rate(PortRef at) const {
    LinkRate rate = topology_.port(at).rate;
    if (exist_ && rate.lanes == 1 && links_of(at) > 1) rate.lanes = static_cast<std::uint8_t>(links_of(at));
    return rate;
}

bool Planes::joins_switches_in_part(PortRef at) const {
    if (!asics_.contains(at.node)) return false;

    const Port& lead = topology_.port(lead_of(at));
    return lead.peer && asics_.contains(lead.peer->node) &&
           links_of(at) < std::min(plug_of(at).size(), plug_of(*lead.peer).size());
}

void merge_planes(CableSurvey& survey, const Topology& topology) {
    const Planes planes(topology);
    if (!planes.exist()) return;

    // By the plug's lead, and then by the plane.
    std::map<PortRef, std::map<std::ptrdiff_t, CableEnd>> plugs;
    for (CableEnd& end : std::exchange(survey.ends, {})) {
        const auto node = topology.find(end.node_guid);
        if (!node) {
            survey.ends.push_back(std::move(end));
            continue;
        }

        const PortRef at{*node, end.port};
        const std::vector<PortRef> plug = planes.plug_of(at);
        plugs[planes.lead_of(at)].emplace(std::ranges::find(plug, at) - plug.begin(), std::move(end));
    }

    for (auto& [lead, parts] : plugs) {
        const Node& node = topology.nodes[lead.node];
        CableEnd whole = std::move(parts.extract(parts.begin()).mapped());
        // Each plane of an adapter shows the whole module.
        for (auto& part : parts) add_plane(whole, std::move(part.second), node.is_switch());

        whole.node_guid = node.guid();
        whole.port = lead.port;
        survey.ends.push_back(std::move(whole));
    }
    survey.sort();
}

}  // namespace diag

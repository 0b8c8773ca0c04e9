#include <fmt/format.h>

#include "checks/checks.hpp"

#include "core/text.hpp"
#include "fabric/tiers.hpp"

namespace diag {
namespace {

Findings not_active(const CheckInput& input) {
    if (input.fabric->lacks_master() || (!input.fabric->whole && input.tuning.ports)) return {};  // port-down says it
    const Topology& topology = input.topology();
    std::map<PortRef, PortState> stuck;
    std::map<NodeIndex, unsigned> counts;
    for (const PortRef at : input.cables()) {
        for (const PortRef end : {at, *topology.port(at).peer}) {
            const auto& info = topology.port(end).info;
            if (!topology.port(end).is_stuck() || !stuck.emplace(at, info->state()).second) continue;
            ++counts[at.node];
            ++counts[topology.port(at).peer->node];
        }
    }
    // The links of a switch that the manager has not taken on are one finding.
    std::map<PortRef, Finding> grouped;
    for (const auto& [at, state] : stuck) {
        const NodeIndex other = topology.port(at).peer->node;
        const NodeIndex hub = counts[other] > counts[at.node] ? other : at.node;
        const auto cabled =
            std::ranges::count_if(topology.nodes[hub].ports, [](const Port& port) { return port.peer.has_value(); });
        const bool together = counts[hub] > 2 && 2 * counts[hub] > cabled;
        Finding& finding = grouped[together ? PortRef{hub, 0} : at];
        if (together && finding.places.empty()) finding.places.push_back(input.node(hub));
        finding.places.push_back(
            with_figure(input.cable(at), together ? fmt::format("in state {}", name_of(state)) : ""));
        finding.severity = together ? Severity::critical : Severity::warning;
        finding.evidence = fmt::format("{} up, but in state {} instead of active, and so carr{} no traffic",
                                       together ? fmt::format("{} of its links are", counts[hub]) : "the link is",
                                       name_of(state), together ? "y" : "ies");
        finding.facts = {PortState::active, state};
        finding.next_step = "Look for this port in the subnet manager's log, and make the manager sweep";
    }
    Findings findings;
    for (auto& entry : grouped) findings.push_back(std::move(entry.second));
    return findings;
}

// Judged by the same port on the other leaves, or else by the nearest port of this one that has a cable.
bool probably_faces_a_switch(const Topology& topology, const std::vector<unsigned>& tiers, PortRef at) {
    if (!topology.nodes[at.node].is_switch()) return false;
    if (tiers[at.node] > 1) return true;
    std::vector<bool> votes;
    const auto vote = [&](NodeIndex node, int number) {
        const std::vector<Port>& ports = topology.nodes[node].ports;
        if (number < 1 || number >= std::ssize(ports)) return;
        if (const auto peer = ports[static_cast<std::size_t>(number)].peer)
            votes.push_back(topology.nodes[peer->node].is_switch());
    };
    for (NodeIndex node = 0; node < tiers.size(); ++node) {
        if (tiers[node] == 1) vote(node, at.port);
    }
    for (int distance = 1; votes.empty() && distance < max_port_number; ++distance) {
        vote(at.node, at.port + distance);
        if (votes.empty()) vote(at.node, at.port - distance);
    }
    return 2 * std::ranges::count(votes, true) > std::ssize(votes);
}

Findings silent(const CheckInput& input) {
    const Topology& topology = input.topology();
    const std::vector<unsigned> tiers = tiers_of(topology);
    std::map<std::pair<Guid, std::optional<PortRef>>, Finding> grouped;
    for (const Gap& gap : topology.gaps) {
        if (gap.kind != Gap::Kind::silent_peer || !gap.is_a_fault()) continue;
        const PortRef at{gap.node, *gap.port};
        const auto behind = input.fabric->behind(at);
        const Node* node = behind ? &behind->first->nodes[behind->second.node] : nullptr;
        const bool is_switch = node != nullptr ? node->is_switch() : probably_faces_a_switch(topology, tiers, at);
        Finding& finding = grouped[{node != nullptr ? node->guid() : Guid{},
                                    is_switch || node != nullptr ? std::nullopt : std::optional(at)}];
        finding.places.push_back(input.cable(at));
        finding.subject += identity_of(finding.places.back()[0]) + " ";  // what is behind is not always known
        if (behind) finding.places.back().push_back(end_of(*behind->first, behind->second, input.names()));
        finding.severity = is_switch ? Severity::critical : Severity::warning;
        std::string who = is_switch ? "what is behind, probably a switch," : "the node behind";
        if (node != nullptr) who = describe_place(*node, std::nullopt, input.names());
        finding.evidence = fmt::format(
            "{} up, but {} does not answer",
            finding.places.size() == 1 ? "the link is" : fmt::format("{} links are", finding.places.size()), who);
        finding.next_step = is_switch ? "Check that switch on its console, and restart it"
                                      : "Check that node's driver, firmware and M_Key, or restart it";
    }
    Findings findings;
    for (auto& entry : grouped) findings.push_back(std::move(entry.second));
    return findings;
}

Findings unreadable(const CheckInput& input) {
    Findings findings;
    std::set<NodeIndex> seen;
    for (const Gap& gap : input.topology().gaps) {
        if (gap.kind != Gap::Kind::missing_detail || !gap.is_a_fault() || !seen.insert(gap.node).second) continue;
        findings.push_back({Severity::warning,
                            {gap.port > 0 ? input.cable({gap.node, *gap.port}) : input.node(gap.node)},
                            gap.error.message,
                            "Run this again; if it stays, check that node's firmware"});
    }
    return findings;
}

Findings small_mtu(const CheckInput& input) {
    Findings findings;
    for (const PortRef at : input.cables()) {
        const auto& near = input.topology().port(at).info;
        const auto& far = input.topology().port(*input.topology().port(at).peer).info;
        if (!near || !far || near->state() < PortState::active) continue;
        const std::uint64_t possible =
            std::min({near->read(PortInfo::mtu_cap_field), far->read(PortInfo::mtu_cap_field), std::uint64_t{4}});
        const std::uint64_t used = near->read(PortInfo::neighbour_mtu_field);
        if (used != 0 && used < possible)
            findings.push_back(
                {Severity::warning,
                 {input.cable(at)},
                 fmt::format("its MTU is {} bytes, but both ends can do {}", 128U << used, 128U << possible),
                 "Check the subnet manager's MTU settings",
                 compared(128U << possible, 128U << used, "bytes")});
    }
    return findings;
}

// A node that lost all its links at once is one finding.
Findings lost(const CheckInput& input) {
    const Topology& topology = input.topology();
    std::map<std::pair<Guid, PortRef>, Finding> grouped;
    for (const LostLink& link : topology.lost_links) {
        const auto peer = topology.find(link.peer_guid);
        const bool is_gone = link.peer_guid && !peer;
        Finding& finding = grouped[is_gone ? std::pair(link.peer_guid, PortRef{}) : std::pair(Guid{}, link.at)];
        finding.places.push_back(input.cable(link.at));
        if (link.peer_guid)
            finding.places.back().push_back({input.names().find(link.peer_guid).value_or(link.peer_description),
                                             link.peer_guid, link.peer_guid, link.peer_port});
        finding.severity =
            is_gone && link.peer_is_switch && finding.places.size() > 1 ? Severity::critical : Severity::warning;
        const std::string which =
            finding.places.size() == 1 ? "this link" : fmt::format("{} links of one node", finding.places.size());
        finding.evidence =
            link.since ? fmt::format("{} went down at {}, and did not come back", which, to_local_string(*link.since))
                       : which + " went down while the fabric was being read";
        finding.next_step = finding.places.size() == 1
                                ? "Unless it was unplugged or a node was restarted, reseat or replace this cable"
                                : "Unless that node was restarted, check its power";
        finding.facts = {PortState::active, PortState::down};
    }
    Findings findings;
    for (auto& entry : grouped) findings.push_back(std::move(entry.second));
    return findings;
}

// Whether its links look like single planes of XDR ports.
bool looks_like_one_plane(const Node& node) {
    return node.is_host_adapter() && node.port_count() > 1 && std::ranges::any_of(node.ports, [](const Port& port) {
               return port.peer && port.rate == LinkRate{1, Speed::xdr};
           });
}

Findings planes(const CheckInput& input) {
    const Topology& topology = input.topology();
    if (!has_planes(topology)) {
        if (!input.fabric->one_plane && std::ranges::none_of(topology.nodes, looks_like_one_plane)) return {};
        return {{Severity::note,
                 {},
                 "only one plane of this XDR fabric was seen, so the others' switches and cables were not checked",
                 "Run this once from each port of the adapter's SMI device"}};
    }
    // Adapters of one kind have the same number of planes.
    std::map<std::pair<std::uint16_t, PortNumber>, std::size_t> usual;
    std::vector<std::pair<PortRef, std::size_t>> ports;
    const auto kind_of = [&](PortRef at) {
        return std::pair(topology.nodes[at.node].info.device_id(), topology.nodes[at.node].port_count());
    };
    for (const auto& group : every_host_port(topology)) {
        const auto count = static_cast<std::size_t>(
            std::ranges::count_if(group, [&](PortRef at) { return topology.port(at).peer.has_value(); }));
        ports.emplace_back(group[0], count);
        usual[kind_of(group[0])] = std::max(usual[kind_of(group[0])], count);
    }
    Findings findings;
    for (const auto& [at, count] : ports) {
        const std::size_t wanted = usual[kind_of(at)];
        if (count >= wanted) continue;
        findings.push_back(
            {Severity::warning,
             {with_figure(input.node(at.node), fmt::format("{} of {} planes", count, wanted))},
             fmt::format("its port has a link on {} of {} planes, and so only that share of its speed", count, wanted),
             "Reseat or replace its cable, and check the switch's ASICs",
             compared(wanted, count, "planes")});
    }
    // An ASIC takes the same plane from all its hosts.
    if (findings.size() < 2) return findings;
    for (const Finding& other : std::span(findings).subspan(1)) findings[0].places.push_back(other.places[0]);
    findings[0].evidence =
        fmt::format("{} adapters have lost a plane. For the first, {}", findings.size(), findings[0].evidence);
    findings.resize(1);
    return findings;
}

constexpr std::array<Check, 8> link_table{{
    {"silent-node", Need::links, silent},
    {"link-lost", Need::links, lost},
    {"plane-lost", Need::whole_fabric, planes},
    {"link-not-active", Need::port_states, not_active},
    {"link-degraded", Need::port_info, degraded_links},
    {"link-slow", Need::whole_fabric, slow_links},
    {"link-mtu", Need::port_info, small_mtu},
    {"node-unreadable", Need::links, unreadable},
}};

}  // namespace

std::span<const Check> link_checks() { return link_table; }

}  // namespace diag

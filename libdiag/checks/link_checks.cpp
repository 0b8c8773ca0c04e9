#include <fmt/core.h>

#include "checks/checks.hpp"

namespace diag {
namespace {

// What both ends have enabled, if the link runs below that.
std::optional<LinkRate> missed_rate(const Topology& topology, PortRef at) {
    const auto headroom = headroom_of(topology, at, Ability::enabled);
    return headroom && headroom->could_carry_more() ? std::optional(headroom->best) : std::nullopt;
}

Findings degraded(const CheckInput& input) {
    Findings findings;
    for (const PortRef at : input.cables()) {
        if (const auto best = missed_rate(input.topology(), at))
            findings.push_back({Severity::warning,
                                {input.cable(at)},
                                fmt::format("it runs at {}, but both ends have {} enabled",
                                            to_string(input.topology().port(at).rate), to_string(*best)),
                                Hint{"Reseat or replace this cable, then make it retrain", Advice::retrain_link},
                                {*best, input.topology().port(at).rate}});
    }
    return findings;
}

// The rate that the other links of a switch suggest for this one, and in words why.
std::optional<std::pair<LinkRate, std::string>> rate_of_its_like(const Topology& topology, PortRef at) {
    const Port& port = topology.port(at);
    const Node& peer = topology.nodes[port.peer->node];
    std::vector<std::pair<std::uint8_t, Speed>> alike;
    std::optional<LinkRate> wider;
    for (const Port& other : topology.nodes[at.node].ports) {
        if (!other.peer || !other.rate.known() || &other == &port) continue;
        const Node& far = topology.nodes[other.peer->node];
        if (far.info.type() != peer.info.type() || far.info.device_id() != peer.info.device_id() ||
            far.is_aggregation_node())
            continue;
        if (&far == &peer && other.rate.data_gbps() > port.rate.data_gbps())
            return std::pair(other.rate, "a parallel link runs");
        if (port.rate.lanes == 1 && other.rate.lanes >= 4 && other.rate.speed >= port.rate.speed) wider = other.rate;
        alike.emplace_back(other.rate.lanes, other.rate.speed);
    }
    // One device ID covers cards of full and of half speed. Several slow links on a switch are a choice, not a fault.
    const auto usual = majority_of(alike);
    if (usual && usual->second >= 2 && (alike.size() - usual->second) * 8 <= alike.size()) {
        const LinkRate rate{usual->first.first, usual->first.second};
        if (rate.data_gbps() > port.rate.data_gbps())
            return std::pair(rate, fmt::format("{} comparable links on that switch run", usual->second));
    }
    if (wider) return std::pair(*wider, "comparable links on that switch run");
    return std::nullopt;
}

// A port that is split in two runs on half its lanes, and so does the other half beside it.
bool is_split(const Topology& topology, PortRef at) {
    const std::vector<Port>& ports = topology.nodes[at.node].ports;
    const std::size_t twin = at.port % 2 == 1 ? at.port + 1U : at.port - 1U;
    return ports[at.port].rate.lanes == 2 && twin < ports.size() && ports[twin].peer &&
           ports[twin].rate == ports[at.port].rate;
}

Findings slow(const CheckInput& input) {
    Findings findings;
    const Topology& topology = input.topology();
    for (const PortRef at : input.cables()) {
        const Port& port = topology.port(at);
        if (!port.rate.known() || port.peer->node == at.node || missed_rate(topology, at) || is_split(topology, at))
            continue;
        auto usual = rate_of_its_like(topology, at);
        if (!usual && topology.nodes[port.peer->node].is_switch()) usual = rate_of_its_like(topology, *port.peer);
        const auto possible = headroom_of(topology, at, Ability::supported);
        if (!usual || (possible && possible->best.known() && !possible->could_carry_more())) continue;
        findings.push_back(
            {Severity::warning,
             {input.cable(at)},
             fmt::format("it runs at {}, while {} at {}", to_string(port.rate), usual->second, to_string(usual->first)),
             Hint{"Check the cable's type, and what both ends have enabled", Advice::check_enabled_rates},
             {usual->first, port.rate}});
    }
    return findings;
}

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
        finding.places.push_back(input.cable(at));
        finding.severity = together ? Severity::critical : Severity::warning;
        finding.evidence = fmt::format("{} up, but in state {}, and so carr{} no traffic",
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
        if (gap.kind != Gap::Kind::silent_peer || gap.error.cause == Cause::deadline) continue;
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
        if (gap.kind != Gap::Kind::missing_detail || gap.error.cause == Cause::deadline ||
            !seen.insert(gap.node).second)
            continue;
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

constexpr std::array<Check, 6> checks{{
    {"silent-node", Need::links, silent},
    {"link-not-active", Need::port_info, not_active},
    {"link-degraded", Need::port_info, degraded},
    {"link-slow", Need::whole_fabric, slow},
    {"link-mtu", Need::port_info, small_mtu},
    {"node-unreadable", Need::links, unreadable},
}};

}  // namespace

std::span<const Check> link_checks() { return checks; }

}  // namespace diag

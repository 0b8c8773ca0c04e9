// The checks of how fast links run.
#include <fmt/format.h>
#include <map>

#include "checks/checks.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

constexpr const char* parallel_link = "a parallel link runs";

// Unknown is not slow. Neither is a link that retrained between the reads of its two ends.
bool has_a_sure_rate(const Topology& topology, PortRef at) {
    const LinkRate near = topology.port(at).rate;
    const LinkRate far = topology.port(*topology.port(at).peer).rate;
    return near.known() && (!far.known() || far == near);
}

// What both ends have enabled, if the link runs below that.
std::optional<LinkRate> missed_rate(const Topology& topology, PortRef at) {
    const auto headroom = has_a_sure_rate(topology, at) ? headroom_of(topology, at, Ability::enabled) : std::nullopt;
    return headroom && headroom->could_carry_more() ? std::optional(headroom->best) : std::nullopt;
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
            return std::pair(other.rate, parallel_link);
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

// Links that fall short in the same way: the rate that they have, and the one that is enabled.
using Shortfall = std::tuple<std::uint8_t, Speed, std::uint8_t, Speed>;
Shortfall shortfall_of(LinkRate rate, LinkRate best) { return {rate.lanes, rate.speed, best.lanes, best.speed}; }

// Cables fail one by one. What many links of a switch have in common was bought or set up that way.
bool is_usual_at(const Topology& topology, PortRef at) {
    const Node& node = topology.nodes[at.node];
    const Port& port = topology.port(at);
    const bool faces_a_switch = topology.nodes[port.peer->node].is_switch();
    std::size_t links = 0;
    std::size_t alike = 0;
    for (const Port& other : node.ports) {
        if (!node.is_switch() || &other == node.ports.data() || !other.is_linked() || !other.rate.known()) continue;
        if (other.peer && (topology.nodes[other.peer->node].is_switch() != faces_a_switch ||
                           topology.nodes[other.peer->node].is_aggregation_node()))
            continue;
        ++links;
        if (other.rate == port.rate) ++alike;
    }
    // A single lane is what a link falls back to.
    return port.rate.lanes == 1 ? alike >= 4 && alike == links
                                : (alike >= 2 && 2 * alike > links) || (alike >= 4 && 4 * alike >= links);
}

}  // namespace

Findings degraded_links(const CheckInput& input) {
    const Topology& topology = input.topology();
    std::map<Shortfall, std::vector<PortRef>> groups;
    std::map<bool, std::size_t> totals;  // by whether they join two switches
    const auto joins_switches = [&](PortRef at) { return topology.nodes[topology.port(at).peer->node].is_switch(); };
    for (const PortRef at : input.cables()) {
        ++totals[joins_switches(at)];
        if (const auto best = missed_rate(topology, at))
            groups[shortfall_of(topology.port(at).rate, *best)].push_back(at);
    }
    Findings findings;
    for (const auto& [shortfall, cables] : groups) {
        const LinkRate rate = topology.port(cables[0]).rate;
        const LinkRate best = *missed_rate(topology, cables[0]);
        std::map<bool, std::size_t> counts;
        for (const PortRef at : cables) ++counts[joins_switches(at)];
        std::vector<Place> by_design;
        for (const PortRef at : cables) {
            const std::size_t count = counts[joins_switches(at)];
            if ((count >= 3 && 2 * count > totals[joins_switches(at)]) ||
                (is_split(topology, at) && rate.speed == best.speed) || is_usual_at(topology, at) ||
                is_usual_at(topology, *topology.port(at).peer)) {
                by_design.push_back(with_figure(input.cable(at), to_string(rate)));
                continue;
            }
            findings.push_back(
                {Severity::warning,
                 {input.cable(at)},
                 fmt::format("it runs at {}, but both ends have {} enabled", to_string(rate), to_string(best)),
                 Hint{"Reseat or replace this cable, then make it retrain", Advice::retrain_link},
                 {best, rate}});
        }
        if (by_design.empty()) continue;
        findings.push_back(
            {.severity = Severity::note,
             .places = by_design,
             .evidence = fmt::format("{} at {}, as many links beside {} do, although both ends have {} enabled",
                                     by_design.size() == 1 ? "it runs" : fmt::format("{} links run", by_design.size()),
                                     to_string(rate), by_design.size() == 1 ? "it" : "them", to_string(best)),
             .next_step = "Nothing, if the cables are of that speed or the ports are split",
             .facts = {best, rate},
             .subject = to_string(rate) + to_string(best)});
    }
    return findings;
}

Findings slow_links(const CheckInput& input) {
    Findings findings;
    const Topology& topology = input.topology();
    for (const PortRef at : input.cables()) {
        const Port& port = topology.port(at);
        if (!has_a_sure_rate(topology, at) || port.peer->node == at.node || missed_rate(topology, at) ||
            is_split(topology, at))
            continue;
        auto usual = rate_of_its_like(topology, at);
        if (!usual && topology.nodes[port.peer->node].is_switch() && topology.port(*port.peer).rate.known())
            usual = rate_of_its_like(topology, *port.peer);
        const auto possible = headroom_of(topology, at, Ability::supported);
        if (!usual || (possible && possible->best.known() && !possible->could_carry_more())) continue;
        // Without device IDs, a slower model cannot be told from a slow link.
        const bool may_be_its_model = topology.source == Topology::Source::file && port.rate.lanes > 1 &&
                                      topology.nodes[port.peer->node].info.device_id() == 0 &&
                                      usual->second != parallel_link;
        findings.push_back(
            {may_be_its_model ? Severity::note : Severity::warning,
             {input.cable(at)},
             fmt::format("it runs at {}, while {} at {}{}", to_string(port.rate), usual->second,
                         to_string(usual->first),
                         may_be_its_model ? "; the saved fabric does not say whether the models differ" : ""),
             Hint{"Check the cable's type, and what both ends have enabled", Advice::check_enabled_rates},
             {usual->first, port.rate}});
    }
    return findings;
}

}  // namespace diag

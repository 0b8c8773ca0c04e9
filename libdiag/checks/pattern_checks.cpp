// The checks of a fabric's cabling against its own pattern.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "checks/checks.hpp"
#include "core/text.hpp"
#include "fabric/host_layout.hpp"
#include "fabric/tiers.hpp"

namespace diag {
namespace {

struct Uplinks {
    NodeIndex node;
    std::size_t cables = 0;
    std::size_t switches = 0;
    std::size_t hosts = 0;
};

// By tier, kind of switch, director, and whether it is a leaf that several racks share.
using Groups = std::map<std::tuple<unsigned, std::uint16_t, PortNumber, std::string, bool>, std::vector<Uplinks>>;

Groups uplinks_in(const Topology& topology, const Hosts& hosts) {
    const std::set<NodeIndex> shared = shared_leaves(topology, hosts);
    const std::vector<unsigned> tiers = tiers_of(topology);
    std::set<NodeIndex> in_doubt;
    for (const Gap& gap : topology.gaps) in_doubt.insert(gap.node);
    for (const LostLink& link : topology.lost_links) {
        in_doubt.insert(link.at.node);
        if (const auto peer = topology.find(link.peer_guid)) in_doubt.insert(*peer);
    }
    Groups groups;
    for (NodeIndex index = 0; index < tiers.size(); ++index) {
        if (tiers[index] == 0 || in_doubt.contains(index)) continue;
        std::vector<NodeIndex> above = switches_beside(topology, index);
        std::erase_if(above, [&](NodeIndex other) { return tiers[other] <= tiers[index]; });
        const Node& node = topology.nodes[index];
        groups[{tiers[index], node.info.device_id(), node.port_count(), director_of(node), shared.contains(index)}]
            .push_back(
                {index, above.size(), std::set(above.begin(), above.end()).size(), host_ports_beside(topology, index)});
    }
    return groups;
}

// Pods of different sizes are common, and look just like a leaf that is off.
std::optional<Finding> fewer_leaves(const CheckInput& input) {
    const std::vector<unsigned> tiers = tiers_of(input.topology());
    std::map<std::size_t, std::vector<Place>, std::greater<>> by_count;
    for (NodeIndex index = 0; index < tiers.size(); ++index) {
        if (tiers[index] != 2 || !director_of(input.topology().nodes[index]).empty()) continue;
        std::set<NodeIndex> leaves;
        for (const NodeIndex other : switches_beside(input.topology(), index)) {
            if (tiers[other] == 1) leaves.insert(other);
        }
        // A lone switch that hangs off this one does not make it the spine of a pod.
        const auto leads_only_here = [&](NodeIndex leaf) {
            return std::ranges::all_of(switches_beside(input.topology(), leaf),
                                       [&](NodeIndex other) { return other == index; });
        };
        if (leaves.size() > 1 || !std::ranges::all_of(leaves, leads_only_here))
            by_count[leaves.size()].push_back(with_figure(
                input.node(index), fmt::format("{} {}", leaves.size(), leaves.size() == 1 ? "leaf" : "leaves")));
    }
    if (by_count.size() < 2 || !input.topology().gaps.empty() || !input.topology().lost_links.empty())
        return std::nullopt;
    const auto& [fewest, places] = *by_count.rbegin();
    return Finding{
        Severity::note, places,
        fmt::format("some spines reach {} leaves, but {} only {}: a leaf may be off, or the pods differ in size",
                    by_count.begin()->first,
                    places.size() == 1 ? "one reaches" : fmt::format("{} reach", places.size()), fewest),
        Hint{"To be sure, compare with a saved fabric", Advice::compare_with_saved_fabric},
        compared(by_count.begin()->first, fewest, "leaves")};
}

}  // namespace

Findings off_pattern(const CheckInput& input) {
    Findings findings;
    // A link that went down before its far end was seen may be anyone's.
    const auto unplaced =
        static_cast<std::size_t>(std::ranges::count(input.topology().lost_links, Guid{}, &LostLink::peer_guid));
    for (const auto& [kind, group] : uplinks_in(input.topology(), input.fabric->hosts)) {
        const std::string noun =
            std::get<0>(kind) == 1 ? "leaves" : fmt::format("switches of tier {}", std::get<0>(kind));
        std::vector<std::size_t> counts;
        for (const Uplinks& each : group) counts.push_back(each.cables);
        // Where a spine is off, most of the leaves may lack a cable. The larger count then is the pattern.
        const std::size_t most = std::ranges::max(counts);
        const auto have_most = std::ranges::count(counts, most);
        const std::size_t usual = have_most >= 2 && 3 * have_most >= std::ssize(counts)
                                      ? most
                                      : majority_of(counts).value_or(std::pair(0, 0)).first;
        std::vector<std::size_t> spreads;
        for (const Uplinks& each : group) {
            if (each.cables == usual) spreads.push_back(each.switches);
        }
        if (usual == 0 || spreads.size() < 2) continue;
        const std::size_t usual_spread = majority_of(spreads).value_or(std::pair(0, 0)).first;

        std::vector<Uplinks> sorted = group;
        // A leaf with half the uplinks, or fewer, and as few hosts was built that way.
        const std::size_t most_hosts = std::ranges::max(group, {}, &Uplinks::hosts).hosts;
        std::erase_if(sorted, [&](const Uplinks& each) {
            return most_hosts > 0 && 2 * each.cables <= usual && each.hosts * usual <= most_hosts * each.cables;
        });
        std::ranges::stable_sort(sorted, {}, &Uplinks::cables);
        Finding fewer{Severity::warning,
                      {},
                      "",
                      Hint{"Look for their ports that are down. If it is meant, compare with a saved fabric",
                           Advice::find_down_ports}};
        Finding narrower{
            Severity::warning, {}, "", Hint{"Compare their cables with a sibling's", Advice::compare_with_sibling}};
        for (const Uplinks& each : sorted) {
            if (each.cables + unplaced < usual)
                fewer.places.push_back(
                    with_figure(input.node(each.node), fmt::format("{} of {} uplinks", each.cables, usual)));
            if (each.cables != usual || each.switches >= usual_spread) continue;
            if (narrower.places.empty()) narrower.facts = compared(usual_spread, each.switches, "switches");
            narrower.places.push_back(
                with_figure(input.node(each.node), fmt::format("{} of {} switches", each.switches, usual_spread)));
        }
        const auto share = [&](const Finding& finding) {
            return fmt::format("{} of {} {} {}", finding.places.size(), counts.size(), noun,
                               finding.places.size() == 1 ? "has" : "have");
        };
        fewer.evidence = fmt::format("{} too few uplinks: {}{}, where the others have {}", share(fewer),
                                     fewer.places.size() == 1 ? "" : "as few as ", sorted[0].cables, usual);
        fewer.facts = compared(usual, sorted[0].cables, "uplinks");
        narrower.evidence = fmt::format("{} uplinks that lead to too few switches, where those of the others reach {}",
                                        share(narrower), usual_spread);
        for (const Finding& finding : {fewer, narrower}) {
            if (!finding.places.empty()) findings.push_back(finding);
        }
    }
    if (const auto note = findings.empty() ? fewer_leaves(input) : std::nullopt) findings.push_back(*note);
    return findings;
}

Findings stray_cables(const CheckInput& input) {
    const std::vector<unsigned> tiers = tiers_of(input.topology());
    Findings findings;
    std::vector<PortRef> sideways;
    const bool tiers_are_sure = input.topology().gaps.empty();  // they come from where the hosts are
    std::size_t between_switches = 0;
    for (const PortRef at : input.cables()) {
        const NodeIndex peer = input.topology().port(at).peer->node;
        if (!input.topology().nodes[peer].is_switch()) continue;
        ++between_switches;
        if (peer == at.node)
            findings.push_back({Severity::note,
                                {input.cable(at)},
                                "this cable joins a switch to itself",
                                "Unless it is for a test, plug it in where it belongs"});
        // A director's inner links are wired at the factory, and its boards may serve hosts and leaves alike.
        const bool is_at_a_director =
            !director_of(input.topology().nodes[peer]).empty() || !director_of(input.topology().nodes[at.node]).empty();
        if (peer != at.node && tiers[peer] == tiers[at.node] && !is_at_a_director) sideways.push_back(at);
    }
    if (!tiers_are_sure || 20 * sideways.size() > between_switches) return findings;  // or it is no tree
    for (const PortRef at : sideways)
        findings.push_back({Severity::warning,
                            {input.cable(at)},
                            "it joins two switches of one tier, in a fabric that is otherwise a tree",
                            "Plug it in where it belongs: it can cause credit loops"});
    return findings;
}

}  // namespace diag

#include "fabric/host_layout.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "core/host_list.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

using Served = std::set<std::size_t>;  // hosts, or groups of the tier below

struct Group {
    std::vector<NodeIndex> members;
    Served served;
};

// Merges switches that share more than half of what the smaller serves: a missing cable or two must not keep rails
// apart, and one host on two racks must not join them. Then each item stays with the group that has most cables to it.
std::vector<Group> merge(const std::map<NodeIndex, std::multiset<std::size_t>>& cables) {
    std::vector<Group> switches;
    switches.reserve(cables.size());
    for (const auto& [node, served] : cables) switches.push_back({{node}, {served.begin(), served.end()}});
    std::ranges::stable_sort(switches, std::greater(), [](const Group& group) { return group.served.size(); });
    std::vector<Group> groups;
    for (Group& next : switches) {
        const auto is_alike = [&](const Group& group) {
            return 2 * std::ranges::count_if(next.served,
                                             [&](std::size_t item) { return group.served.contains(item); }) >
                   std::ssize(next.served);
        };
        auto group = std::ranges::find_if(groups, is_alike);
        if (group == groups.end()) group = groups.emplace(group);
        group->members.push_back(next.members[0]);
        group->served.merge(next.served);
    }
    std::map<std::size_t, std::pair<std::size_t, Group*>> best;
    for (Group& group : groups) {
        for (const std::size_t item : std::exchange(group.served, {})) {
            std::size_t count = 0;
            for (const NodeIndex member : group.members) count += cables.at(member).count(item);
            if (count > best[item].first) best[item] = {count, &group};
        }
    }
    for (const auto& [item, choice] : best) choice.second->served.insert(item);
    std::erase_if(groups, [](const Group& group) { return group.served.empty(); });
    return groups;
}

std::string slurm_name(const std::string& whole) {
    std::string name = short_name(whole);
    std::ranges::replace_if(name, [](char c) { return !is_host_name({&c, 1}); }, '_');
    return name.substr(0, 40);
}

}  // namespace

std::vector<SlurmSwitch> slurm_tree(const Topology& topology, const Hosts& hosts, const NameMap& names) {
    std::vector<SlurmSwitch> tree;
    std::set<std::string> taken{"", "fabric"};
    const auto add = [&](std::vector<NodeIndex> members) -> SlurmSwitch& {
        std::ranges::sort(members, natural_less,
                          [&](NodeIndex member) { return names.name_of(topology.nodes[member]); });
        const Node& first = topology.nodes[members[0]];
        std::string name = slurm_name(names.name_of(first));
        if (!taken.insert(name).second) name = fmt::format("s{:016x}", first.guid().value);
        return tree.emplace_back(SlurmSwitch{name, std::move(members)});
    };

    std::map<NodeIndex, std::multiset<std::size_t>> cables;
    for (std::size_t host = 0; host < hosts.all.size(); ++host) {
        for (const PortRef at : hosts.all[host].ports) {
            const NodeIndex peer = topology.port(at).peer->node;
            if (topology.nodes[peer].is_switch()) cables[peer].insert(host);
        }
    }
    std::set<NodeIndex> used;
    std::set<std::size_t> roots;
    for (bool leaves = true; !cables.empty() && (leaves || roots.size() > 1); leaves = false) {
        std::map<NodeIndex, std::multiset<std::size_t>> above;
        for (const auto& entry : cables) used.insert(entry.first);
        for (const Group& group : merge(cables)) {
            // A switch over a single group adds nothing, but those above it still reach that group.
            std::size_t index = *group.served.begin();
            if (leaves || group.served.size() > 1) {
                index = tree.size();
                SlurmSwitch& entry = add(group.members);
                for (const std::size_t item : group.served) {
                    (leaves ? entry.hosts : entry.switches).push_back(leaves ? hosts.all[item].name : tree[item].name);
                    if (!leaves) roots.erase(item);
                }
                roots.insert(index);
            }
            for (const NodeIndex member : group.members) {
                for (const NodeIndex next : switches_beside(topology, member)) {
                    if (!used.contains(next)) above[next].insert(index);
                }
            }
        }
        cables = std::move(above);
    }
    // Slurm starts a job only on hosts that have a switch in common.
    if (roots.size() > 1) {
        SlurmSwitch top{"fabric", {}};
        for (const std::size_t root : roots) top.switches.push_back(tree[root].name);
        tree.push_back(std::move(top));
    }
    return tree;
}

DrainEffect drain_effect(const Topology& topology, const Hosts& hosts, const std::vector<NodeIndex>& down) {
    std::set<NodeIndex> seen(down.begin(), down.end());
    // Each plane is a fabric of its own.
    const std::vector<NodeIndex> planes =
        has_planes(topology) ? parts_of(topology) : std::vector<NodeIndex>(topology.nodes.size());
    std::map<NodeIndex, std::pair<std::vector<NodeIndex>, std::pair<std::size_t, bool>>> best;
    for (NodeIndex start = 0; start < topology.nodes.size(); ++start) {
        if (!topology.nodes[start].is_switch() || !seen.insert(start).second) continue;
        std::vector<NodeIndex> part{start};
        std::pair<std::size_t, bool> rank;  // of equals, the part that it was seen from wins
        for (std::size_t next = 0; next < part.size(); ++next) {
            for (const Port& port : topology.nodes[part[next]].ports) {
                if (!port.peer) continue;
                const Node& peer = topology.nodes[port.peer->node];
                rank = {rank.first + (peer.is_host_adapter() ? 1 : 0), rank.second || port.peer == topology.origin};
                if (peer.is_switch() && seen.insert(port.peer->node).second) part.push_back(port.peer->node);
            }
        }
        auto& [largest, best_rank] = best[planes[start]];
        if (largest.empty() || rank > best_rank) std::tie(largest, best_rank) = std::tie(part, rank);
    }
    std::set<NodeIndex> left;
    for (const auto& [plane, part] : best) left.insert(part.first.begin(), part.first.end());
    const auto is_lost = [&](NodeIndex node) { return topology.nodes[node].is_switch() && !left.contains(node); };

    DrainEffect effect;
    for (const Host& host : hosts.all) {
        const auto lost =
            std::ranges::count_if(host.ports, [&](PortRef at) { return is_lost(topology.port(at).peer->node); });
        if (lost > 0) (lost == std::ssize(host.ports) ? effect.cut_off : effect.lose_a_rail).push_back(host.name);
    }
    std::ranges::copy_if(hosts.unidentified, std::back_inserter(effect.unidentified),
                         [&](NodeIndex node) { return std::ranges::any_of(switches_beside(topology, node), is_lost); });
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        if (is_lost(index) && std::ranges::count(down, index) == 0) effect.switches.push_back(index);
    }
    return effect;
}

}  // namespace diag

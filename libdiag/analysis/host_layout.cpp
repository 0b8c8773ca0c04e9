#include "analysis/host_layout.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "analysis/tiers.hpp"
#include "core/host_list.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

using Served = std::set<std::size_t>;  // hosts, or groups of the tier below

struct Group {
    std::vector<NodeIndex> members;
    Served served;
    bool shared = false;
};

using Cables = std::map<NodeIndex, std::multiset<std::size_t>>;

bool is_mostly_in(const Served& part, const Served& whole) {
    return 2 * std::ranges::count_if(part, [&](std::size_t item) { return whole.contains(item); }) > std::ssize(part);
}

// One for each switch. It is shared if it serves most of what two others do that have nothing in common.
std::vector<Group> single_switches(const Cables& cables) {
    std::vector<Group> switches;
    std::map<std::size_t, std::vector<std::size_t>> serving;
    for (const auto& [node, served] : cables) {
        switches.push_back({{node}, {served.begin(), served.end()}});
        for (const std::size_t item : switches.back().served) serving[item].push_back(switches.size() - 1);
    }

    for (Group& group : switches) {
        std::set<std::size_t> touched;
        for (const std::size_t item : group.served) touched.insert(serving[item].begin(), serving[item].end());

        std::vector<const Served*> parts;
        for (const std::size_t other : touched) {
            const Served& part = switches[other].served;
            if (part.size() < 2 || part == group.served || !is_mostly_in(part, group.served)) continue;
            const auto is_apart = [&](const Served* earlier) {
                return std::ranges::none_of(part, [&](std::size_t item) { return earlier->contains(item); });
            };
            group.shared = group.shared || std::ranges::any_of(parts, is_apart);
            parts.push_back(&part);
        }
    }
    return switches;
}

// By the tier of the switch. A host that has a leaf counts only there.
std::map<unsigned, Cables> cables_of_hosts(const Topology& topology, const Hosts& hosts,
                                           const std::vector<unsigned>& tiers) {
    std::map<unsigned, Cables> by_tier;
    for (std::size_t host = 0; host < hosts.all.size(); ++host) {
        std::map<unsigned, std::vector<NodeIndex>> peers;
        for (const PortRef at : hosts.all[host].ports) {
            const NodeIndex peer = topology.port(at).peer->node;
            if (topology.nodes[peer].is_switch()) peers[std::max(tiers[peer], 1U)].push_back(peer);
        }
        if (peers.empty()) continue;
        for (const NodeIndex peer : peers.begin()->second) by_tier[peers.begin()->first][peer].insert(host);
    }
    return by_tier;
}

// Merges switches that share more than half of what the smaller serves: a missing cable or two must not keep rails
// apart, and one host on two racks must not join them. Then each item stays with the group that has most cables to it.
// A shared switch keeps only what no other serves.
std::vector<Group> merge(const Cables& cables) {
    std::vector<Group> switches = single_switches(cables);
    std::ranges::stable_sort(switches, std::greater(), [](const Group& group) { return group.served.size(); });

    std::vector<Group> groups;
    for (Group& next : switches) {
        const auto is_alike = [&](const Group& group) {
            return group.shared == next.shared && is_mostly_in(next.served, group.served);
        };
        auto group = std::ranges::find_if(groups, is_alike);
        if (group == groups.end()) group = groups.emplace(group);
        group->members.push_back(next.members[0]);
        group->served.merge(next.served);
        group->shared = next.shared;
    }

    std::map<std::size_t, std::pair<std::pair<bool, std::size_t>, Group*>> best;
    for (Group& group : groups) {
        for (const std::size_t item : std::exchange(group.served, {})) {
            std::size_t count = 0;
            for (const NodeIndex member : group.members) count += cables.at(member).count(item);
            if (const std::pair rank(!group.shared, count); rank > best[item].first) best[item] = {rank, &group};
        }
    }
    for (const auto& [item, choice] : best) choice.second->served.insert(item);
    std::erase_if(groups, [](const Group& group) { return group.served.empty(); });
    return groups;
}

}  // namespace

std::vector<SlurmSwitch> slurm_tree(const Topology& topology, const Hosts& hosts, const NameMap& names) {
    std::vector<SlurmSwitch> tree;
    std::set<std::string> taken{"", "fabric"};
    const auto add = [&](std::vector<NodeIndex> members, std::string_view ending = "") -> SlurmSwitch& {
        // A plan knows a switch only by its short name.
        const auto name_of = [&](NodeIndex member) { return names.name_of(topology.nodes[member]); };
        std::ranges::sort(members, natural_less, name_of);
        std::ranges::stable_sort(members, natural_less, [&](NodeIndex member) { return short_name(name_of(member)); });

        const Node& first = topology.nodes[members[0]];
        std::string name = slurm_name(names.name_of(first));
        if (!is_safe_name(name) || !taken.insert(name.append(ending)).second)
            name = slurm_name(first.guid()).append(ending);
        return tree.emplace_back(SlurmSwitch{name, std::move(members)});
    };

    const std::vector<unsigned> tiers = tiers_of(topology);
    std::set<std::size_t> roots;
    std::map<unsigned, Cables> pending;  // by tier: the entries that each switch is above
    const auto pass_up = [&](const Group& group, std::size_t index) {
        for (const NodeIndex member : group.members) {
            for (const NodeIndex next : switches_beside(topology, member)) {
                if (tiers[next] > tiers[member]) pending[tiers[next]][next].insert(index);
            }
        }
    };

    for (const auto& [tier, cables] : cables_of_hosts(topology, hosts, tiers)) {
        for (const Group& group : merge(cables)) {
            // Slurm wants hosts or switches under a switch, so a spine's hosts get a leaf of their own.
            const std::size_t index = *roots.insert(tree.size()).first;
            SlurmSwitch& entry = add(group.members, tier == 1 ? "" : hosts_ending);
            for (const std::size_t host : group.served) entry.hosts.push_back(hosts.all[host].name);
            if (tier == 1)
                pass_up(group, index);
            else
                pending[tier][group.members[0]].insert(index);
        }
    }

    while (!pending.empty() && roots.size() > 1) {
        for (Group& group : merge(pending.extract(pending.begin()).mapped())) {
            std::erase_if(group.served, [&](std::size_t item) { return !roots.contains(item); });
            if (group.served.empty()) continue;
            // A switch over a single group adds nothing, but those above it still reach that group.
            std::size_t index = *group.served.begin();
            if (group.served.size() > 1) {
                index = *roots.insert(tree.size()).first;
                SlurmSwitch& entry = add(group.members);
                for (const std::size_t item : group.served) {
                    entry.switches.push_back(tree[item].name);
                    roots.erase(item);
                }
            }
            pass_up(group, index);
        }
    }

    // Slurm starts a job only on hosts that have a switch in common.
    if (roots.size() > 1) {
        SlurmSwitch top{"fabric", {}};
        for (const std::size_t root : roots) top.switches.push_back(tree[root].name);
        tree.push_back(std::move(top));
    }
    return tree;
}

std::set<NodeIndex> shared_leaves(const Topology& topology, const Hosts& hosts) {
    std::set<NodeIndex> shared;
    for (const Group& leaf : single_switches(cables_of_hosts(topology, hosts, tiers_of(topology))[1])) {
        if (leaf.shared) shared.insert(leaf.members[0]);
    }
    return shared;
}

}  // namespace diag

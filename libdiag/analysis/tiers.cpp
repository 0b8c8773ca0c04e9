#include "analysis/tiers.hpp"

#include <algorithm>
#include <set>

#include "model/name_map.hpp"

namespace diag {
namespace {

using Nodes = std::vector<NodeIndex>;

class Layering {
public:
    explicit Layering(const Topology& topology)
        : hosts_(topology.nodes.size()), weight_(hosts_.size()), beside_(hosts_.size()), tiers_(hosts_.size()) {
        for (NodeIndex index = 0; index < hosts_.size(); ++index) {
            if (!topology.nodes[index].is_switch()) continue;
            hosts_[index] = host_ports_beside(topology, index);
            if (hosts_[index] > 0) with_hosts_.push_back(index);
            const Nodes cables = switches_beside(topology, index);
            const std::set<NodeIndex> others(cables.begin(), cables.end());
            beside_[index].assign(others.begin(), others.end());
            for (const NodeIndex other : others) weight_[other] += hosts_[index];
        }
    }

    std::vector<unsigned> tiers() && {
        Nodes level = leaves();
        for (const NodeIndex leaf : level) tiers_[leaf] = 1;

        Nodes below;
        for (unsigned tier = 2; !level.empty(); ++tier) {
            Nodes above = unplaced_beside(level);
            for (const NodeIndex node : above) tiers_[node] = tier;

            // A switch with nothing below it yet is reached from above, and so looks like a higher tier.
            Nodes empty;
            std::ranges::copy_if(above, std::back_inserter(empty),
                                 [&](NodeIndex node) { return is_twin_of_one(node, below); });
            std::erase_if(above, [&](NodeIndex node) { return std::ranges::binary_search(empty, node); });
            for (unsigned lower = tier - 2; lower >= 1 && !empty.empty(); --lower) {
                for (const NodeIndex node : empty) tiers_[node] = lower;
                empty = unplaced_beside(empty);
            }

            below = std::exchange(level, std::move(above));
        }
        return std::move(tiers_);
    }

private:
    [[nodiscard]] Nodes unplaced_beside(const Nodes& nodes) const {
        std::set<NodeIndex> found;
        for (const NodeIndex node : nodes)
            std::ranges::copy_if(beside_[node], std::inserter(found, found.end()),
                                 [&](NodeIndex other) { return tiers_[other] == 0; });
        return {found.begin(), found.end()};
    }

    // An empty leaf or line board is cabled only to the switches above another one. A core reaches other pods too, even
    // if their hosts are off.
    [[nodiscard]] bool is_twin_of_one(NodeIndex node, const Nodes& others) const {
        Nodes known = beside_[node];
        if (tiers_[node] > 3) std::erase_if(known, [&](NodeIndex other) { return tiers_[other] == 0; });
        return hosts_[node] == 0 && std::ranges::any_of(others, [&](NodeIndex other) {
                   return std::ranges::includes(beside_[other], known);
               });
    }

    // A spine has all its leaves' hosts next door, and a leaf only those few that are on spines.
    [[nodiscard]] bool outweighs(NodeIndex one, NodeIndex other) const {
        const auto is_common = [&](NodeIndex third) { return std::ranges::binary_search(beside_[other], third); };
        return weight_[one] > weight_[other] && (hosts_[one] < hosts_[other] || weight_[one] >= 2 * weight_[other]) &&
               2 * std::ranges::count_if(beside_[one], is_common) + 2 <= std::ssize(beside_[one]);
    }

    [[nodiscard]] bool is_spine_with_hosts(NodeIndex node) const {
        const auto is_below = [&](NodeIndex leaf) {
            return hosts_[leaf] > 0 && std::ranges::all_of(beside_[leaf], [&](NodeIndex other) {
                       return hosts_[other] == 0 || outweighs(other, leaf);
                   });
        };
        return std::ranges::count_if(beside_[node], is_below) >= 2;
    }

    // For each switch, the pod that it is a spine of: full leaves that share a spine are one pod. 0 if it is none.
    [[nodiscard]] std::vector<std::size_t> pods_of(const std::set<NodeIndex>& full_leaves) const {
        std::vector<std::size_t> pods(hosts_.size());
        for (const NodeIndex start : full_leaves) {
            for (Nodes open{start}; !open.empty();) {
                const NodeIndex node = open.back();
                open.pop_back();
                if (pods[node] != 0) continue;
                pods[node] = start + 1;
                std::ranges::copy_if(beside_[node], std::back_inserter(open), [&](NodeIndex other) {
                    return full_leaves.contains(node) || full_leaves.contains(other);
                });
            }
        }
        return pods;
    }

    [[nodiscard]] Nodes leaves() const {
        Nodes found;
        std::ranges::remove_copy_if(with_hosts_, std::back_inserter(found),
                                    [&](NodeIndex node) { return is_spine_with_hosts(node); });
        if (found.empty()) return with_hosts_;

        // A switch with few hosts that joins pods is a core.
        std::vector<std::size_t> counts;
        for (const NodeIndex node : found) counts.insert(counts.end(), hosts_[node], hosts_[node]);
        std::ranges::sort(counts);
        std::set<NodeIndex> full;
        std::ranges::copy_if(found, std::inserter(full, full.end()),
                             [&](NodeIndex node) { return 2 * hosts_[node] > counts[counts.size() / 2]; });

        const std::vector<std::size_t> pods = pods_of(full);
        std::erase_if(found, [&](NodeIndex node) {
            std::set<std::size_t> joined{0};
            for (const NodeIndex other : beside_[node]) joined.insert(pods[other]);
            return joined.size() > 2;
        });
        return found;
    }

    std::vector<std::size_t> hosts_, weight_;  // on it, and on the switches beside it
    std::vector<Nodes> beside_;
    Nodes with_hosts_;
    std::vector<unsigned> tiers_;
};

}  // namespace

std::vector<NodeIndex> switches_beside(const Topology& topology, NodeIndex node) {
    std::vector<NodeIndex> found;
    for (PortNumber number = 1; number <= topology.nodes[node].port_count(); ++number) {
        if (const auto other = topology.switch_behind({node, number}); other && other != node) found.push_back(*other);
    }
    return found;
}

std::size_t host_ports_beside(const Topology& topology, NodeIndex node) {
    const auto faces_a_host = [&](const Port& port) {
        return port.peer && topology.nodes[port.peer->node].is_host_adapter();
    };
    return static_cast<std::size_t>(std::ranges::count_if(topology.nodes[node].ports, faces_a_host));
}

std::vector<unsigned> tiers_of(const Topology& topology) { return Layering(topology).tiers(); }

}  // namespace diag

#include "analysis/possible_routes.hpp"

#include <unordered_map>

namespace diag {
namespace {

using Cable = std::pair<PortId, PortId>;

class SwitchGraph {
public:
    void add(const Cable& cable) {
        const std::size_t one = index_of(cable.first.guid);
        const std::size_t other = index_of(cable.second.guid);
        links_[one].push_back({other, &cable});
        links_[other].push_back({one, &cable});
    }

    void add_shortest_paths(const std::set<Guid>& leaves, std::set<const Cable*>& used) {
        std::vector<std::size_t> starts;
        for (const Guid leaf : leaves) starts.push_back(index_of(leaf));

        for (const std::size_t goal : starts) {
            const std::vector<std::size_t> hops = hops_to(goal);
            std::vector<bool> is_seen(links_.size());
            for (std::vector<std::size_t> open = starts; !open.empty();) {
                const std::size_t node = open.back();
                open.pop_back();
                if (hops[node] == out_of_reach || is_seen[node]) continue;

                is_seen[node] = true;
                for (const auto& [next, cable] : links_[node]) {
                    if (hops[next] + 1 != hops[node]) continue;
                    used.insert(cable);
                    open.push_back(next);
                }
            }
        }
    }

private:
    static constexpr std::size_t out_of_reach = SIZE_MAX;

    struct Link {
        std::size_t to;
        const Cable* cable;
    };

    std::size_t index_of(Guid guid) {
        const auto [entry, is_new] = indexes_.try_emplace(guid, links_.size());
        if (is_new) links_.emplace_back();
        return entry->second;
    }

    [[nodiscard]] std::vector<std::size_t> hops_to(std::size_t goal) const {
        std::vector<std::size_t> hops(links_.size(), out_of_reach);
        hops[goal] = 0;

        std::vector queue{goal};
        for (std::size_t at = 0; at < queue.size(); ++at) {
            for (const Link& link : links_[queue[at]]) {
                if (hops[link.to] != out_of_reach) continue;
                hops[link.to] = hops[queue[at]] + 1;
                queue.push_back(link.to);
            }
        }
        return hops;
    }

    std::unordered_map<Guid, std::size_t> indexes_;
    std::vector<std::vector<Link>> links_;
};

}  // namespace

void PastCabling::add(const PortId& id, const PortFacts& facts) {
    if (id.is_local()) return;

    if (facts.node_type != NodeType::switch_node) adapters.insert(id.guid);
    if (facts.peer_guid) cables.emplace(std::min(id, facts.peer()), std::max(id, facts.peer()));
}

std::set<PortId> ports_on_possible_routes(const PastCabling& cabling, const std::set<Guid>& members) {
    std::set<const Cable*> used;
    std::set<Guid> leaves;
    SwitchGraph whole;
    SwitchGraph sound;

    for (const Cable& cable : cabling.cables) {
        const auto& [one, other] = cable;
        if (members.contains(one.guid) || members.contains(other.guid)) {
            used.insert(&cable);
            leaves.insert(members.contains(one.guid) ? other.guid : one.guid);
        } else if (!cabling.adapters.contains(one.guid) && !cabling.adapters.contains(other.guid)) {
            whole.add(cable);
            if (!cabling.failed.contains(one) && !cabling.failed.contains(other)) sound.add(cable);
        }
    }

    whole.add_shortest_paths(leaves, used);
    if (!cabling.failed.empty()) sound.add_shortest_paths(leaves, used);

    std::set<PortId> ports;
    for (const Cable* cable : used) ports.insert({cable->first, cable->second});
    return ports;
}

}  // namespace diag

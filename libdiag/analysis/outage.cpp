#include "analysis/outage.hpp"

#include "analysis/planes.hpp"
#include "analysis/routing.hpp"
#include "analysis/tiers.hpp"

namespace diag {
namespace {

class OutageAnalysis {
public:
    OutageAnalysis(const Outage& outage, const Topology& topology) : outage_(outage), topology_(topology) {
        for (const PortRef at : outage.cables) {
            if (const auto peer = topology.port(at).peer) cut_.insert({at, *peer});
        }
        find_switches_left();
    }

    OutageEffect run(const Hosts& hosts) && {
        const auto is_lost = [&](PortRef at) { return loses(at); };
        for (const Host& host : hosts.all) {
            const auto lost = std::ranges::count_if(host.ports, is_lost);
            if (lost > 0) (lost == std::ssize(host.ports) ? effect_.cut_off : effect_.lose_a_rail).push_back(host.name);
        }

        const std::set<NodeIndex> unidentified(hosts.unidentified.begin(), hosts.unidentified.end());
        for (NodeIndex index = 0; index < topology_.nodes.size(); ++index) {
            if (!note_lost_ports(index)) continue;

            if (unidentified.contains(index)) effect_.unidentified.push_back(index);
            if (topology_.nodes[index].is_switch() && std::ranges::count(outage_.switches, index) == 0)
                effect_.switches.push_back(index);
        }
        effect_.loses_origin = topology_.origin && loses(*topology_.origin);

        if (!cut_.empty()) look_at_uplinks();
        return std::move(effect_);
    }

private:
    using Nodes = std::set<NodeIndex>;

    // Each plane is a fabric of its own.
    void find_switches_left() {
        const std::vector<NodeIndex> planes = parts_of(topology_);
        Nodes seen(outage_.switches.begin(), outage_.switches.end());
        std::map<NodeIndex, std::pair<std::vector<NodeIndex>, std::pair<std::size_t, bool>>> best;

        for (NodeIndex start = 0; start < topology_.nodes.size(); ++start) {
            if (!topology_.nodes[start].is_switch() || !seen.insert(start).second) continue;

            std::vector<NodeIndex> part{start};
            std::pair<std::size_t, bool> rank;  // of equals, the part that it was seen from wins
            for (std::size_t next = 0; next < part.size(); ++next) {
                for (PortNumber number = 1; number <= topology_.nodes[part[next]].port_count(); ++number) {
                    const auto far = topology_.port({part[next], number}).peer;
                    if (!far || topology_.is_ring_link(*far) || cut_.contains(*far)) continue;

                    const Node& peer = topology_.nodes[far->node];
                    rank = {rank.first + (peer.is_host_adapter() ? 1 : 0), rank.second || far == topology_.origin};
                    if (peer.is_switch() && seen.insert(far->node).second) part.push_back(far->node);
                }
            }

            auto& [largest, best_rank] = best[planes[start]];
            if (largest.empty() || rank > best_rank) std::tie(largest, best_rank) = std::tie(part, rank);
        }
        for (const auto& [plane, part] : best) left_.insert(part.first.begin(), part.first.end());
    }

    // A switch, or an adapter's port.
    [[nodiscard]] bool loses(PortRef at) const {
        if (topology_.nodes[at.node].is_switch()) return !left_.contains(at.node);

        const auto peer = topology_.port(at).peer;
        return peer && (cut_.contains(at) || (topology_.nodes[peer->node].is_switch() && !left_.contains(peer->node)));
    }

    // Whether the node loses any.
    bool note_lost_ports(NodeIndex index) {
        const Node& node = topology_.nodes[index];
        bool has_any = false;
        for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
            if (!loses({index, number})) continue;

            has_any = true;
            effect_.may_have_managers = effect_.may_have_managers || !node.ports[number].info;
            if (node.ports[number].has_manager() && !node.is_further_plane(number))
                effect_.managers.push_back({index, number});
        }
        return has_any;
    }

    // These switches, and all that a packet reaches from them if it goes only up, or only down.
    [[nodiscard]] Nodes spread(Nodes reached, const auto& is_onward, const std::set<PortRef>& cut) const {
        for (std::vector<NodeIndex> open(reached.begin(), reached.end()); !open.empty();) {
            const NodeIndex node = open.back();
            open.pop_back();
            for (PortNumber number = 1; number <= topology_.nodes[node].port_count(); ++number) {
                const auto next = topology_.switch_behind({node, number});
                if (next && is_onward(tiers_[*next], tiers_[node]) && !cut.contains({node, number}) &&
                    reached.insert(*next).second)
                    open.push_back(*next);
            }
        }
        return reached;
    }

    [[nodiscard]] bool is_leaf_left(NodeIndex node) const {
        return tiers_[node] == 1 && left_.contains(node) && host_ports_beside(topology_, node) > 0;
    }

    void look_for_leaves_apart(const Nodes& lower_ends) {
        for (const NodeIndex leaf : spread(lower_ends, std::less(), {})) {
            if (!is_leaf_left(leaf)) continue;

            const Nodes after = spread(spread({leaf}, std::greater(), cut_), std::less(), cut_);
            for (const NodeIndex other : spread(spread({leaf}, std::greater(), {}), std::less(), {})) {
                if (after.contains(other) || !is_leaf_left(other)) continue;
                effect_.leaves_apart = {leaf, other};
                return;
            }
        }
    }

    // A cable within one tier counts as an uplink at both ends.
    void look_at_uplinks() {
        tiers_ = tiers_of(topology_);
        const auto is_uplink = [&](PortRef at) {
            const auto far = topology_.switch_behind(at);
            return far && far != at.node && topology_.nodes[at.node].is_switch() && tiers_[*far] >= tiers_[at.node];
        };

        Nodes lower_ends;
        for (const PortRef at : cut_) {
            if (is_uplink(at)) lower_ends.insert(at.node);
        }

        const Planes planes(topology_);
        Nodes listed;
        for (const NodeIndex node : lower_ends) {
            if (!listed.insert(planes.asics_with(node).front()).second) continue;

            OutageEffect::Uplinks& uplinks = effect_.uplinks.emplace_back(OutageEffect::Uplinks{node, 0, 0});
            for (PortNumber number = 1; number <= topology_.nodes[node].port_count(); ++number) {
                if (!is_uplink({node, number})) continue;
                ++uplinks.before;
                const bool is_left =
                    std::ranges::count(outage_.switches, *topology_.switch_behind({node, number})) == 0;
                uplinks.after += is_left && !cut_.contains({node, number}) ? 1U : 0U;
            }
        }
        look_for_leaves_apart(lower_ends);
    }

    const Outage& outage_;
    const Topology& topology_;
    std::set<PortRef> cut_;  // both ends
    Nodes left_;
    std::vector<unsigned> tiers_;
    OutageEffect effect_;
};

}  // namespace

OutageEffect effect_of(const Outage& outage, const Topology& topology, const Hosts& hosts) {
    return OutageAnalysis(outage, topology).run(hosts);
}

std::size_t count_destinations(const Topology& topology, const UnicastTable& table, PortNumber port) {
    const auto leaves_by_it = [&](const std::vector<PortRef>& planes) {
        const Port& destination = topology.port(planes[0]);
        const std::size_t first = destination.lid.value_or(Lid{}).value;
        const std::size_t end = std::min(first + (std::size_t{1} << destination.lmc.value_or(0)), table.size());
        return first != 0 && first < end && std::ranges::count(std::span(table).first(end).subspan(first), port) != 0;
    };
    return static_cast<std::size_t>(std::ranges::count_if(every_host_port(topology), leaves_by_it));
}

}  // namespace diag

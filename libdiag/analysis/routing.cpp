#include "analysis/routing.hpp"
#include "core/cycles.hpp"

namespace diag {
namespace {

using Kind = RouteFault::Kind;

class Analysis {
public:
    Analysis(const Topology& topology, const UnicastTables& tables)
        : topology_(topology), tables_(tables), steps_(topology.nodes.size()) {
        if (has_planes(topology)) planes_ = parts_of(topology);
        for (NodeIndex node = 0; node < topology.nodes.size(); ++node) {
            first_channel_.push_back(ports_.size());
            for (PortNumber port = 0; port <= topology.nodes[node].port_count(); ++port) ports_.push_back({node, port});
        }
        load_.resize(ports_.size());
        waits_for_.resize(load_.size());
    }

    RouteAnalysis run(const std::vector<std::vector<PortRef>>& groups) && {
        std::map<NodeIndex, std::uint64_t> sources;  // by the switch that they enter
        std::uint64_t total = 0;
        const auto count = [&](const std::vector<PortRef>& group, bool add) {
            for (const PortRef at : group) {
                if (!is_addressed(at)) continue;
                std::uint64_t& entering = sources[topology_.port(at).peer->node];
                if (!is_further_plane(at)) total = add ? total + 1 : total - 1;
                entering = add ? entering + 1 : entering - 1;
            }
        };
        for (const auto& group : groups) count(group, true);

        for (const auto& group : groups) {
            count(group, false);
            for (const PortRef at : group) {
                if (!is_addressed(at)) continue;
                if (!is_further_plane(at)) result_.pairs += total;
                load_[channel(at)] += total;
                for (unsigned path = 0; path < 1U << topology_.port(at).lmc.value_or(0); ++path)
                    route_to(at, path, sources);
            }
            count(group, true);
        }

        for (std::size_t at = 0; at < load_.size(); ++at) {
            if (load_[at] != 0) result_.load.emplace_hint(result_.load.end(), ports_[at], load_[at]);
        }
        note_cycles();
        return std::move(result_);
    }

private:
    // What becomes of the present destination's packets at a switch.
    struct Step {
        std::size_t round = 0;
        bool open = false;  // it is on the way being followed
        PortNumber port = 0;
        std::optional<std::size_t> fault{};
        std::uint64_t routes = 0;
    };

    [[nodiscard]] std::size_t channel(PortRef at) const { return first_channel_[at.node] + at.port; }
    [[nodiscard]] bool is_further_plane(PortRef at) const { return topology_.nodes[at.node].is_further_plane(at.port); }
    [[nodiscard]] bool is_addressed(PortRef at) const {
        return topology_.port(at).peer && topology_.nodes[at.node].lid(at.port).is_unicast();
    }

    // The next switch, or none if the way ends here.
    std::optional<NodeIndex> decide(NodeIndex node, PortRef destination, unsigned lid) {
        Step& step = steps_[node] = {round_, true};
        const auto end_with = [&](Kind kind) {
            step.fault = result_.faults.size();
            result_.faults.push_back({kind, {node, step.port}, destination, 0});
            return std::nullopt;
        };

        if (!tables_[node]) return end_with(Kind::out_of_sight);
        if (lid >= tables_[node]->size() || (*tables_[node])[lid] > topology_.nodes[node].port_count())
            return end_with(Kind::no_route);

        step.port = (*tables_[node])[lid];
        const Port& port = topology_.port({node, step.port});
        if (step.port == 0) return end_with(Kind::wrong_node);
        if (!port.peer) return end_with(port.is_linked() || !port.info ? Kind::out_of_sight : Kind::dead_port);
        if (port.is_stuck() || topology_.port(*port.peer).is_stuck()) return end_with(Kind::out_of_sight);

        if (port.peer->node == destination.node &&
            topology_.port(*port.peer).guid == topology_.port(destination).guid &&
            (port.peer == destination || !planes_.empty()))
            return std::nullopt;

        if (!topology_.nodes[port.peer->node].is_switch()) return end_with(Kind::wrong_node);
        const Step& next = steps_[port.peer->node];
        return next.round == round_ && next.open ? end_with(Kind::loop) : std::optional(port.peer->node);
    }

    void route_to(PortRef destination, unsigned path, const std::map<NodeIndex, std::uint64_t>& sources) {
        ++round_;
        const unsigned lid = topology_.nodes[destination.node].lid(destination.port).value + path;
        std::vector<NodeIndex> order;  // each after the switch that it sends to
        std::vector<NodeIndex> way;

        for (const auto& [start, count] : sources) {
            if (count == 0 || !topology_.nodes[start].is_switch()) continue;
            if (!planes_.empty() && planes_[start] != planes_[topology_.port(destination).peer->node]) continue;
            std::optional<NodeIndex> next = start;
            for (; next && steps_[*next].round != round_; next = decide(*next, destination, lid)) way.push_back(*next);

            for (const auto fault = steps_[next ? *next : way.back()].fault; !way.empty(); way.pop_back()) {
                steps_[way.back()].open = false;
                steps_[order.emplace_back(way.back())].fault = fault;
            }
            steps_[start].routes += count;
            if (steps_[start].fault) result_.faults[*steps_[start].fault].sources += count;
        }

        for (auto node = order.rbegin(); node != order.rend(); ++node) {
            const Step& step = steps_[*node];
            if (step.fault) continue;
            if (path == 0) load_[channel({*node, step.port})] += step.routes;
            const NodeIndex next = topology_.port({*node, step.port}).peer->node;
            if (next == destination.node) continue;
            steps_[next].routes += step.routes;
            waits_for_[channel({*node, step.port})].set(steps_[next].port);
        }
    }

    void note_cycles() {
        std::vector<std::vector<std::size_t>> successors(ports_.size());
        for (std::size_t at = 0; at < ports_.size(); ++at) {
            if (waits_for_[at].none()) continue;

            const NodeIndex next = topology_.port(ports_[at]).peer->node;
            for (PortNumber port = 1; port <= topology_.nodes[next].port_count(); ++port) {
                if (waits_for_[at][port]) successors[at].push_back(channel({next, port}));
            }
        }

        const Cycles cycles = find_cycles(successors);
        for (const std::size_t at : cycles.one) result_.credit_loop.push_back(ports_[at]);
        for (std::size_t at = 0; at < ports_.size(); ++at) {
            if (cycles.touched[at]) result_.cyclic_ports.insert(ports_[at]);
        }
    }

    const Topology& topology_;
    const UnicastTables& tables_;
    std::vector<NodeIndex> planes_;  // of each switch, if there are planes: a packet stays on its own
    std::vector<std::size_t> first_channel_;
    std::vector<PortRef> ports_;  // by channel
    std::vector<std::uint64_t> load_;
    std::vector<PortSet> waits_for_;
    std::vector<Step> steps_;
    std::size_t round_ = 0;
    RouteAnalysis result_;
};

}  // namespace

RouteAnalysis analyse_routes(const Topology& topology, const UnicastTables& tables,
                             const std::vector<std::vector<PortRef>>& groups) {
    return Analysis(topology, tables).run(groups);
}

std::vector<std::vector<PortRef>> every_host_port(const Topology& topology) {
    std::vector<std::vector<PortRef>> groups;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (PortNumber port = 1; port <= node.port_count() && node.is_host_adapter(); ++port) {
            if (!node.ports[port].peer || node.is_further_plane(port)) continue;
            groups.emplace_back();
            for (const PortNumber plane : node.planes_of(port)) groups.back().push_back({index, plane});
        }
    }
    return groups;
}

std::vector<std::optional<unsigned>> switch_hops_from(const Topology& topology, std::vector<NodeIndex> starts) {
    std::vector<std::optional<unsigned>> hops(topology.nodes.size());
    for (const NodeIndex start : starts) hops[start] = 0;

    for (std::size_t at = 0; at < starts.size(); ++at) {
        const NodeIndex node = starts[at];
        for (PortNumber number = 1; number <= topology.nodes[node].port_count(); ++number) {
            const auto next = topology.switch_behind({node, number});
            if (!next || hops[*next]) continue;
            hops[*next] = *hops[node] + 1;
            starts.push_back(*next);
        }
    }
    return hops;
}

std::set<PortRef> shortest_paths_among(const Topology& topology, const std::vector<PortRef>& ports) {
    std::set<PortRef> used;
    std::set<NodeIndex> leaves;
    for (const PortRef at : ports) {
        const PortRef facing = *topology.port(at).peer;
        used.insert({at, facing});
        if (topology.nodes[facing.node].is_switch()) leaves.insert(facing.node);
    }

    for (const NodeIndex goal : leaves) {
        const auto distances = switch_hops_from(topology, {goal});
        std::set<NodeIndex> seen = leaves;
        for (std::vector<NodeIndex> open(leaves.begin(), leaves.end()); !open.empty();) {
            const NodeIndex node = open.back();
            open.pop_back();
            for (PortNumber number = 1; number <= topology.nodes[node].port_count() && distances[node] > 0U; ++number) {
                const auto next = topology.switch_behind({node, number});
                if (!next || distances[*next] != *distances[node] - 1) continue;
                used.insert({node, number});
                if (seen.insert(*next).second) open.push_back(*next);
            }
        }
    }
    return used;
}

}  // namespace diag

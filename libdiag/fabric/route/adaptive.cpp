#include "fabric/route/adaptive.hpp"

#include <algorithm>

#include "fabric/route/forwarding.hpp"
#include "mad/smp.hpp"

namespace diag {
namespace {

constexpr Attribute general_info{0xFF17, "GeneralInfo"};
constexpr std::uint32_t capabilities_page = 4;
constexpr Field can_route_adaptively{29, 2};
constexpr Attribute ar_info{0xFF20, "ARInfo"};
constexpr Field is_enabled{31, 1};

// Some firmware ignores what it does not know. An agent answers in order, so two later answers show that without a
// wait.
Task<std::optional<std::uint64_t>> read_if_known(Engine& engine, DirectedRoute route, Attribute attribute,
                                                 std::uint32_t modifier, Field field) {
    Request request = smp_request({.route = route}, attribute, modifier);
    request.single = true;
    auto asked = ask(engine, request);
    for (int later = 0; later < 2 && !asked.done(); ++later)
        static_cast<void>(co_await smp_get<NodeInfo>(engine, {.route = route}));
    if (!asked.done()) co_return std::nullopt;
    const Result<Reply> reply = co_await asked;
    co_return reply ? std::optional(get(reply->payload(), field)) : std::nullopt;
}

Task<> add_if_adaptive(Engine& engine, const Topology& topology, NodeIndex node, std::optional<DirectedRoute> route,
                       std::vector<NodeIndex>& found) {
    if (!route) co_return;
    const bool is_adaptive = co_await routes_adaptively(engine, topology.nodes[node].info, *route);
    if (is_adaptive) found.push_back(node);
}

}  // namespace

Task<bool> routes_adaptively(Engine& engine, NodeInfo node, DirectedRoute route) {
    if (!node.is_switch() || !MlnxExtPortInfo::is_known_to(node)) co_return false;
    const auto is_able = co_await read_if_known(engine, route, general_info, capabilities_page, can_route_adaptively);
    if (is_able == 0U) co_return false;
    // Twice, since one garbled bit would do.
    for (int reads = 0; reads < 2; ++reads) {
        const auto enabled = co_await read_if_known(engine, route, ar_info, 0, is_enabled);
        if (enabled != 1U) co_return false;
    }
    co_return true;
}

Task<std::vector<NodeIndex>> adaptive_among(Engine& engine, const Topology& topology,
                                            const std::vector<NodeIndex>& switches) {
    const auto routes = routes_to_nodes(topology);
    std::vector<NodeIndex> found;
    const auto ask = [&](std::size_t at) {
        return add_if_adaptive(engine, topology, switches[at], routes[switches[at]], found);
    };
    co_await for_each_index(switches.size(), 64, ask);
    std::ranges::sort(found);
    co_return found;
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
        const auto distances = distances_from(topology, {goal, 0});
        std::set<NodeIndex> seen = leaves;
        for (std::vector<NodeIndex> open(leaves.begin(), leaves.end()); !open.empty();) {
            const NodeIndex node = open.back();
            open.pop_back();
            for (PortNumber number = 1; number <= topology.nodes[node].port_count() && distances[node] > 0U; ++number) {
                const auto peer = topology.port({node, number}).peer;
                if (!peer || !topology.nodes[peer->node].is_switch() || distances[peer->node] != *distances[node] - 1)
                    continue;
                used.insert({node, number});
                if (seen.insert(peer->node).second) open.push_back(peer->node);
            }
        }
    }
    return used;
}

}  // namespace diag

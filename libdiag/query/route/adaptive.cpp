#include "query/route/adaptive.hpp"

#include <algorithm>

#include "mad/smp.hpp"
#include "query/route/forwarding.hpp"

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
    // The kernel holds only 128 unanswered SMPs, so hundreds that linger for all their tries would stall the sweep.
    request.time_limit = engine.options().timeout / 2;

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

}  // namespace diag

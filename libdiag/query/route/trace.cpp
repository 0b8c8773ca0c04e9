#include "query/route/trace.hpp"

#include <fmt/format.h>

#include <set>

#include "mad/smp.hpp"
#include "query/discover/discovery.hpp"
#include "query/route/adaptive.hpp"
#include "query/route/forwarding.hpp"

namespace diag {
namespace {

Task<Result<PortNumber>> out_port_at_switch(Engine& engine, Hop hop, Lid lid) {
    const Address here{.route = hop.route};
    auto limits = smp_get<SwitchInfo>(engine, here);
    const auto block = co_await read_forwarding_block(engine, here, hop.info.port_count(), lid.value / 64U);
    const auto info = co_await limits;
    if (!info) co_return info.error();
    const bool in_table = lid.value <= info->linear_top();
    if (in_table && !block) co_return block.error();
    const PortNumber port = in_table ? block->bytes.at(lid.value % 64U) : ForwardingBlock::no_route;
    if (port > hop.info.port_count())
        co_return Error{Cause::not_found, fmt::format("it has no route to LID {}", lid.value)};
    co_return port;
}

// Breadth first through the group's tree, which must have no loop.
Task<Trace> follow_group(Engine& engine, DirectedRoute start, Lid group, Guid goal) {
    const auto first = co_await smp_get<NodeInfo>(engine, {.route = start});
    if (!first) co_return Trace{{}, first.error()};

    std::vector<std::vector<Hop>> ways(1);
    ways[0].push_back({start, *first});
    std::set<Guid> seen{first->guid()};
    std::optional<Trace> arrived;
    for (std::size_t next = 0; next < ways.size(); ++next) {
        const Hop here = ways[next].back();
        if (here.info.port_guid() == goal && !arrived) arrived.emplace().hops = ways[next];

        PortSet ports;
        if (here.info.is_switch()) {
            const auto table = co_await read_multicast_table(engine, {.route = here.route}, here.info.port_count(),
                                                             group.value, group.value);
            if (!table) co_return Trace{ways[next], table.error()};
            ports = table->front();
        }
        ports[here.info.local_port()] = next == 0 && (ports[here.info.local_port()] || !here.info.is_switch());

        for (PortNumber port = 1; port <= here.info.port_count() && !here.route.is_full(); ++port) {
            if (!ports[port]) continue;
            const DirectedRoute route =
                here.info.is_switch() || here.route.hops().empty() ? here.route.then(port) : here.route.without_last();
            const auto info = co_await smp_get<NodeInfo>(engine, {.route = route}, 0, engine.options().timeout);
            if (!info) continue;

            std::vector<Hop> way = ways[next];
            way.back().out_port = port;
            if (info->is_switch() && !seen.insert(info->guid()).second) {
                co_return Trace{
                    way, Error{Cause::inconsistent,
                               fmt::format("it copies the group out of port {}, back to switch {}: a routing loop",
                                           port, to_string(info->guid()))}};
            }
            way.push_back({route, *info});
            if (route.hops().size() < here.route.hops().size())
                way.back().info.write(NodeInfo::local_port_field, here.route.hops().back());
            ways.push_back(std::move(way));
        }
    }

    if (arrived) co_return *arrived;
    // The hole is at the switch to which the destination is cabled, or on the way there; the tree's end is all we know.
    std::vector<Hop> longest = std::ranges::max(
        ways, {}, [](const std::vector<Hop>& way) { return std::pair(way.back().info.is_switch(), way.size()); });
    co_return Trace{
        longest,
        Error{Cause::not_found, fmt::format("no branch of multicast LID 0x{:x} reaches the destination", group.value)}};
}

// Follows the forwarding tables if they lead there. They may be wrong, so it falls back on a walk.
Task<Result<Hop>> locate(Engine& engine, Lid lid) {
    const Trace trace = co_await follow_lid(engine, DirectedRoute(), lid);
    if (!trace.fault) {
        const auto port = co_await smp_get<PortInfo>(engine, {.route = trace.hops.back().route});
        if (port && port->holds(lid)) co_return trace.hops.back();
    }

    const auto topology = co_await walk_fabric(engine);
    if (!topology) co_return topology.error();
    const auto at = topology->find_lid(lid);
    const auto peer = at ? topology->port(*at).peer : std::nullopt;
    const auto routes = routes_to_nodes(*topology);
    auto route = at ? routes[peer ? peer->node : at->node] : std::nullopt;
    if (!route || route->is_full()) co_return Error{Cause::not_found, fmt::format("no port has LID {}", lid.value)};
    if (peer) route = route->then(peer->port);

    const auto info = co_await smp_get<NodeInfo>(engine, {.route = route});
    if (!info) co_return info.error();
    co_return Hop{*route, *info};
}

Task<> name_hop(Engine& engine, Hop hop, NamedHop& named, PortNumber& blocked) {
    auto description = read_description(engine, {.route = hop.route});
    const auto port = co_await smp_get<PortInfo>(engine, {.route = hop.route});
    const auto text = co_await description;
    auto adaptive = routes_adaptively(engine, hop.info, hop.route);
    if (hop.out_port != 0) {
        const auto out = co_await smp_get<PortInfo>(engine, {.route = hop.route}, hop.out_port);
        if (out && out->state() < PortState::active) blocked = hop.out_port;
    }
    named = {
        {hop.info, text ? *text : ""}, port ? port->lid() : Lid{}, port ? port->lmc() : std::uint8_t{0}, hop.out_port};
    named.adaptive = co_await adaptive;
}

}  // namespace

Task<Trace> follow_lid(Engine& engine, DirectedRoute start, Lid lid) {
    Trace trace;
    const auto failed = [&](const Error& error) { return Trace{std::move(trace.hops), error}; };
    std::optional<PortNumber> came_back;  // the port by which the packet enters, where our SMP enters by another
    for (DirectedRoute route = start;;) {
        const auto info = co_await smp_get<NodeInfo>(engine, {.route = route});
        if (!info && trace.hops.empty()) co_return failed(info.error());
        if (!info)
            co_return failed(
                info.error().in(fmt::format("it sends LID {} out of port {}", lid.value, trace.hops.back().out_port)));

        const auto is_same = [&](const Hop& hop) { return hop.info.guid() == info->guid(); };
        if (info->is_switch() && std::ranges::any_of(trace.hops, is_same)) {
            co_return failed(
                {Cause::inconsistent, fmt::format("it sends LID {} out of port {}, back to switch {}: a routing loop",
                                                  lid.value, trace.hops.back().out_port, to_string(info->guid()))});
        }

        trace.hops.push_back({route, *info});
        if (came_back) trace.hops.back().info.write(NodeInfo::local_port_field, *came_back);
        if (info->is_switch()) {
            const auto port = co_await out_port_at_switch(engine, trace.hops.back(), lid);
            if (!port) co_return failed(port.error());
            if (*port == 0) co_return trace;
            trace.hops.back().out_port = *port;
        } else {
            if (trace.hops.size() > 1) co_return trace;
            const auto port = co_await smp_get<PortInfo>(engine, {.route = route}, info->local_port());
            if (!port) co_return failed(port.error());
            if (port->holds(lid)) co_return trace;
            trace.hops.back().out_port = info->local_port();
        }

        if (route.is_full()) co_return failed({Cause::unsupported, "the way is longer than 63 hops"});
        // Only the local adapter forwards an SMP. A remote one's neighbour is the hop before it.
        came_back = info->is_switch() || route.hops().empty() ? std::nullopt : std::optional(route.hops().back());
        route = came_back ? route.without_last() : route.then(trace.hops.back().out_port);
    }
}

Task<Result<DirectedRoute>> route_onward(Engine& engine, Address start, DirectedRoute rest) {
    if (!start.route) {
        const auto hop = co_await locate(engine, start.lid);
        if (!hop) co_return hop.error();
        start.route = hop->route;
    }
    for (const PortNumber port : rest.hops()) {
        if (start.route->is_full()) co_return Error{Cause::unsupported, "the way is longer than 63 hops"};
        start.route = start.route->then(port);
    }
    co_return *start.route;
}

Task<NamedTrace> trace_between(Engine& engine, Lid from, Lid to, std::optional<Lid> group) {
    const auto source = co_await locate(engine, from);
    if (!source) co_return NamedTrace{{}, source.error()};

    Trace trace;
    if (group) {
        const auto goal = co_await locate(engine, to);
        if (!goal) co_return NamedTrace{{}, goal.error()};
        trace = co_await follow_group(engine, source->route, *group, goal->info.port_guid());
    } else {
        trace = co_await follow_lid(engine, source->route, to);
    }

    NamedTrace named{std::vector<NamedHop>(trace.hops.size()), trace.fault};
    std::vector<PortNumber> blocked(trace.hops.size());  // our SMPs cross a link that is not active, but data does not
    const auto name = [&](std::size_t at) { return name_hop(engine, trace.hops[at], named.hops[at], blocked[at]); };
    co_await for_each_index(trace.hops.size(), trace.hops.size(), name);

    for (std::size_t at = 0; at < named.hops.size(); ++at) {
        if (blocked[at] == 0) continue;
        named.hops.resize(at + 1);
        named.fault =
            Error{Cause::port_down, fmt::format("the way leaves by its port {}, which is not active", blocked[at])};
    }

    if (named.fault) co_return named;
    const NamedHop last = named.hops.back();
    if (to.value >> last.lmc == last.lid.value >> last.lmc) co_return named;
    if (!last.node.is_switch() && named.hops.size() > 1) named.hops.pop_back();
    named.fault =
        Error{Cause::inconsistent, fmt::format("it delivers LID {} to the port with LID {}", to.value, last.lid.value)};
    co_return named;
}

}  // namespace diag

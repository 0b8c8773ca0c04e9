#include "fabric/trace.hpp"

#include <fmt/core.h>

#include "mad/smp.hpp"

namespace diag {
namespace {

Task<Result<PortNumber>> out_port_at_switch(Engine& engine, Hop hop, Lid lid) {
    const Address here{.route = hop.route};
    auto limits = smp_get<SwitchInfo>(engine, here);
    const auto block = co_await smp_get<ForwardingBlock>(engine, here, lid.value / 64U);
    const auto info = co_await limits;
    if (!info) co_return info.error();
    const bool in_table = lid.value <= info->read(SwitchInfo::linear_top_field);
    if (in_table && !block) co_return block.error();
    const PortNumber port = in_table ? block->bytes.at(lid.value % 64U) : ForwardingBlock::no_route;
    if (port > hop.info.port_count())
        co_return Error{Cause::not_found, fmt::format("it has no route to LID {}", lid.value)};
    co_return port;
}

}  // namespace

Task<Trace> follow_lid(Engine& engine, DirectedRoute start, Lid lid) {
    Trace trace;
    const auto failed = [&](const Error& error) { return Trace{std::move(trace.hops), error}; };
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
        if (info->is_switch()) {
            const auto port = co_await out_port_at_switch(engine, trace.hops.back(), lid);
            if (!port) co_return failed(port.error());
            if (*port == 0) co_return trace;
            trace.hops.back().out_port = *port;
        } else {
            if (trace.hops.size() > 1) co_return trace;
            const auto port = co_await smp_get<PortInfo>(engine, {.route = route}, info->local_port());
            if (!port) co_return failed(port.error());
            if (lid.value >> port->lmc() == port->lid().value >> port->lmc()) co_return trace;
            trace.hops.back().out_port = info->local_port();
        }
        if (route.is_full()) co_return failed({Cause::unsupported, "the way is longer than 63 hops"});
        // Only the local adapter forwards an SMP. A remote one's neighbour is the hop before it.
        route =
            info->is_switch() || route.hops().empty() ? route.then(trace.hops.back().out_port) : route.without_last();
    }
}

}  // namespace diag

#include "query/discover/discovery.hpp"

#include "mad/sa.hpp"
#include "model/panel.hpp"
#include "query/discover/resolve.hpp"
#include "query/route/trace.hpp"

namespace diag {

Task<Result<Topology>> discover(Session& session, DiscoveryOptions options) {
    const Result<void> smi = co_await session.check_smi();
    if (smi) {
        // The ring inside a switch normally leads to the other planes.
        auto walked = co_await walk_fabric(session.engine(), options);
        if (walked && session.port().has_planes && !has_planes(*walked))
            session.log().notice(session.port().label() +
                                 " has several planes, and the walk has seen only one of them");
        co_return walked;
    }

    const bool needs_smi = !options.start.hops().empty();
    if (needs_smi || !session.port().has_subnet() || smi.error().cause != Cause::unsupported) co_return smi.error();
    auto topology = co_await ask_subnet_administrator(session, options);
    if (topology) {
        session.log().notice(smi.error().message + ", so this is the subnet administrator's view of the fabric");
    }
    co_return topology;
}

Result<void> move_origin(Topology& topology, Guid guid) {
    auto origin = topology.find_port(guid);
    if (const auto index = topology.find(guid); index && !origin) {
        PortNumber port = 0;
        while (port < topology.nodes[*index].port_count() && !topology.nodes[*index].knows_port(port)) ++port;
        origin = PortRef{*index, port};
    }
    if (!origin) return Error{Cause::not_found, "the fabric has no port or node with GUID " + to_string(guid)};
    topology.origin = origin;
    return {};
}

Task<Result<Topology>> discover_around(Session& session, Sysfs& sysfs, Guid guid, DiscoveryOptions options) {
    const auto address = co_await resolve(session, sysfs, guid);
    const Result<void> smi = co_await session.check_smi();
    if (address && smi) {
        const Trace trace = co_await follow_lid(session.engine(), DirectedRoute(), address->lid);
        if (!trace.fault && trace.hops.back().info.port_guid() == guid) {
            options.start = trace.hops.back().route;
            co_return co_await walk_fabric(session.engine(), options);
        }
    }
    options.reach.reset();
    auto topology = co_await discover(session, options);
    if (!topology) co_return topology;
    if (const auto found = move_origin(*topology, guid); !found) co_return found.error();
    co_return topology;
}

Task<Result<Topology>> discover_quickly(Session& session, DiscoveryOptions options) {
    if (!session.port().has_subnet()) co_return why_no_smi(session.port());
    auto view = co_await ask_subnet_administrator(session, options);
    // A walk would only add to the work of a subnet manager that is sweeping or routing.
    if (!view && is_busy(view.error())) co_return view;
    const auto needs_a_walk = [](const Gap& gap) { return gap.error.cause != Cause::busy; };
    // How a subnet administrator tells of planes is not published.
    const auto is_xdr = [](const Node& node) { return node.is_switch() && panel_of(node) == Panel::q3400; };
    if (view && view->origin && std::ranges::none_of(view->gaps, needs_a_walk) &&
        std::ranges::none_of(view->nodes, is_xdr))
        co_return view;
    const Result<void> smi = co_await session.check_smi();
    if (!smi) co_return view;
    session.log().verbose(view ? "the subnet administrator's view is partial; walking"
                               : view.error().message + "; walking");
    co_return co_await walk_fabric(session.engine(), options);
}

}  // namespace diag

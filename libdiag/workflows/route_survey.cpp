#include "workflows/route_survey.hpp"

#include <algorithm>

#include "analysis/derive.hpp"
#include "mad/smp.hpp"
#include "query/route/adaptive.hpp"
#include "query/route/forwarding.hpp"
#include "query/route/lanes.hpp"

namespace diag {
namespace {

Task<> confirm_port(Engine& engine, Topology& topology, PortRef at, std::optional<DirectedRoute> route, bool& agrees) {
    if (!route || !agrees) co_return;
    auto asked_node = smp_get<NodeInfo>(engine, {.route = route});
    const auto info = co_await smp_get<PortInfo>(engine, {.route = route}, at.port);
    const auto node = co_await asked_node;
    const std::optional<PortInfo>& was = topology.port(at).info;
    if (info && node && node->guid() == topology.nodes[at.node].guid() && was && was->state() == info->state()) {
        topology.nodes[at.node].set_port_info(at.port, *info);
    } else {
        agrees = false;
    }
}

}  // namespace

Result<void> survey_routes(Session& session, Snapshot& snapshot) {
    return capture([&] {
        Engine& engine = session.engine();
        FabricSnapshot& fabric = snapshot.fabrics[0];
        const Topology& topology = fabric.topology;
        derive(snapshot).or_throw();
        const std::vector<PortRef> ports = fabric.ports_of_job();
        fabric.tables = session.run(fabric.job.empty() ? read_unicast_tables(engine, topology)
                                                       : read_tables_among(engine, topology, ports));
        std::vector<NodeIndex> switches;
        for (NodeIndex node = 0; node < fabric.tables.size(); ++node) {
            if (fabric.tables[node] && !fabric.tables[node]->empty()) switches.push_back(node);
        }
        fabric.adaptive.clear();
        for (const NodeIndex node : session.run(adaptive_among(engine, topology, switches)))
            fabric.adaptive.push_back(topology.nodes[node].guid());
        derive(snapshot).or_throw();

        // A table may have been read while the subnet manager wrote it.
        std::set<NodeIndex> blamed;
        for (const RouteFault& fault : fabric.routes->faults) {
            if (fault.kind != RouteFault::Kind::out_of_sight) blamed.insert(fault.at.node);
        }
        if (!blamed.empty()) {
            if (fabric.job.empty()) {
                session.run(read_tables_of(engine, topology, {blamed.begin(), blamed.end()}, fabric.tables));
            } else {
                fabric.tables = session.run(read_tables_among(engine, topology, ports));
            }
            derive(snapshot).or_throw();
        }

        session.run(read_lane_settings(session, fabric));
    });
}

void note_unread_tables(Snapshot& snapshot) {
    const FabricSnapshot& fabric = snapshot.fabrics[0];
    for (NodeIndex index = 0; index < fabric.tables.size(); ++index) {
        if (fabric.tables[index]) continue;

        const Error& error = fabric.tables[index].error();
        if (error.cause == Cause::no_access) return snapshot.gaps.push_back({Problem::Part::discovery, error});

        const Node& node = fabric.topology.nodes[index];
        snapshot.gaps.push_back({Problem::Part::switches, error, node.guid(), snapshot.names.name_of(node)});
    }
}

Task<bool> confirm_job(Engine& engine, FabricSnapshot& fabric) {
    Topology& topology = fabric.topology;
    const auto routes = routes_to_nodes(topology);
    std::set<PortRef> seen;
    std::vector<std::pair<PortRef, std::optional<DirectedRoute>>> ends;
    for (const PortRef out : fabric.job_ports) {
        for (const PortRef at : {out, *topology.port(out).peer}) {
            if (!seen.insert(at).second) continue;

            // Go over the cable itself, to see where it leads. A switch behind an adapter has only its own route.
            const PortRef facing = *topology.port(at).peer;
            const std::optional<DirectedRoute>& via = routes[facing.node];
            const bool crosses =
                via && !via->is_full() && topology.nodes[facing.node].is_switch() && at != topology.origin;
            ends.emplace_back(at, crosses ? via->then(facing.port)
                                  : topology.nodes[at.node].is_switch() || at == topology.origin ? routes[at.node]
                                                                                                 : std::nullopt);
        }
    }

    bool agrees = true;
    co_await for_each_index(ends.size(), 64, [&](std::size_t at) {
        return confirm_port(engine, topology, ends[at].first, ends[at].second, agrees);
    });
    co_return agrees;
}

}  // namespace diag

#include "query/route/lanes.hpp"

#include <algorithm>

#include "analysis/credit_loops.hpp"
#include "analysis/routing.hpp"
#include "mad/smp.hpp"
#include "query/discover/paths.hpp"
#include "query/route/forwarding.hpp"

namespace diag {
namespace {

// Enough for all pairs of 400 hosts.
constexpr std::size_t most_path_records = 200'000;
constexpr std::size_t most_lane_tables = 20'000;

struct SlToVlTable : WireBytes<64> {
    static constexpr Attribute attribute{0x17, "SLtoVLMappingTable"};
};

// One host of each switch comes before any second one, and those near the cycle first: their routes make it.
std::vector<PortRef> sources_by_promise(const FabricSnapshot& fabric) {
    const Topology& topology = fabric.topology;
    std::vector<NodeIndex> on_cycle;
    for (const PortRef at : fabric.routes->credit_loop) on_cycle.push_back(at.node);
    const auto hops = switch_hops_from(topology, on_cycle);

    std::map<NodeIndex, unsigned> met;
    std::vector<std::tuple<unsigned, unsigned, PortRef>> ranked;
    for (const PortRef at : routed_host_ports(fabric)) {
        const NodeIndex leaf = topology.port(at).peer->node;
        if (hops[leaf] && topology.nodes[at.node].lid(at.port).is_unicast())
            ranked.emplace_back(met[leaf]++, *hops[leaf], at);
    }
    std::ranges::sort(ranked);

    std::vector<PortRef> sources;
    std::ranges::transform(ranked, std::back_inserter(sources), [](const auto& each) { return std::get<2>(each); });
    return sources;
}

// One table at a time, to spare the subnet manager.
Task<> read_levels(Session& session, FabricSnapshot& fabric) {
    const std::vector<PortRef> sources = sources_by_promise(fabric);
    std::size_t records = 0;
    for (const PortRef source : sources) {
        const Port& port = fabric.topology.port(source);
        const auto paths = co_await read_all_paths(session, port.lid);
        if (!paths) co_return;

        PathLevels& levels = fabric.lanes.levels.emplace_back(PathLevels{port.guid});
        for (const auto& [lid, level] : paths->levels) {
            levels.by_lid.resize(lid.value, unknown_level);
            levels.by_lid.push_back(level.value_or(unknown_level));
        }

        records += paths->levels.size();
        if (records >= most_path_records) co_return;
    }
}

Task<> read_lane_table(Engine& engine, std::optional<DirectedRoute> route, Turn turn, FabricSnapshot& fabric) {
    if (!route) co_return;

    const auto table = co_await smp_get<SlToVlTable>(engine, {.route = route}, (256U * turn.in) + turn.out);
    if (table)
        fabric.lanes.tables.push_back(
            {fabric.topology.nodes[turn.node].guid(), turn.in, turn.out, table->read({0, 64})});
}

}  // namespace

Task<> read_lane_settings(Session& session, FabricSnapshot& fabric) {
    fabric.lanes = {};
    if (fabric.routes->credit_loop.empty() || !fabric.adaptive.empty() || fabric.lacks_master()) co_return;
    co_await read_levels(session, fabric);

    const std::set<Turn> unread = find_lane_loop(fabric).unread_tables;
    std::vector<Turn> turns(unread.begin(), unread.end());
    const std::set<PortRef> on_cycle(fabric.routes->credit_loop.begin(), fabric.routes->credit_loop.end());
    std::ranges::stable_partition(turns, [&](Turn turn) { return on_cycle.contains({turn.node, turn.out}); });

    const auto routes = routes_to_nodes(fabric.topology);
    co_await for_each_index(std::min(turns.size(), most_lane_tables), 64, [&](std::size_t at) {
        return read_lane_table(session.engine(), routes[turns[at].node], turns[at], fabric);
    });
    std::ranges::sort(fabric.lanes.tables, {},
                      [](const LaneTable& table) { return std::tuple(table.node_guid, table.in, table.out); });
}

}  // namespace diag

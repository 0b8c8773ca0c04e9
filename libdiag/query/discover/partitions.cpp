#include "query/discover/partitions.hpp"

#include "mad/smp.hpp"
#include "query/route/forwarding.hpp"

namespace diag {
namespace {

using Routes = std::vector<std::optional<DirectedRoute>>;

// An adapter answers for the port by which it is asked.
std::optional<DirectedRoute> route_into(const Topology& topology, const Routes& routes, PortRef at) {
    if (topology.nodes[at.node].is_switch() || at == topology.origin) return routes[at.node];

    const auto facing = topology.port(at).peer;
    const bool forwards = facing && (topology.nodes[facing->node].is_switch() || facing == topology.origin);
    if (!forwards || !routes[facing->node] || routes[facing->node]->is_full()) return std::nullopt;
    return routes[facing->node]->then(facing->port);
}

Task<Result<PKeys>> read_table(Engine& engine, const Topology& topology, PortRef at,
                               std::optional<DirectedRoute> route) {
    constexpr Attribute pkey_table{0x16, "P_KeyTable"};
    constexpr std::uint64_t keys_in_a_block = 32;
    constexpr std::uint64_t most_keys = 1024;

    const Node& node = topology.nodes[at.node];
    std::uint64_t capacity = node.info.read(NodeInfo::partition_cap_field);
    if (node.is_switch()) capacity = node.switch_info ? node.switch_info->read(SwitchInfo::partition_cap_field) : 0;
    if (capacity == 0 || capacity > most_keys)
        co_return Error{Cause::unsupported, "the size of its P_Key table is not known"};
    if (!route && !node.lid(at.port).is_unicast()) co_return Error{Cause::not_found, "there is no way to it"};

    std::vector<std::uint32_t> modifiers;
    for (std::uint32_t block = 0; block * keys_in_a_block < capacity; ++block)
        modifiers.push_back(block | (node.is_switch() ? std::uint32_t{at.port} << 16 : 0));
    const LooksOdd never = [](const SmpBlock&) { return false; };
    const Address address{.route = route, .lid = route ? Lid{} : node.lid(at.port)};
    const auto blocks = co_await smp_get_blocks(engine, address, pkey_table, modifiers, never);
    if (!blocks) co_return blocks.error();

    PKeys table;
    for (const SmpBlock& block : *blocks) {
        for (std::size_t byte = 0; byte < block.bytes.size() && table.size() < capacity; byte += 2)
            table.push_back(static_cast<std::uint16_t>(block.bytes.at(byte) << 8 | block.bytes.at(byte + 1)));
    }
    co_return keys_in_use(std::move(table));
}

Task<> add_table(Engine& engine, const Topology& topology, const Routes& routes, PortRef at, PKeyTables& tables) {
    auto keys = co_await read_table(engine, topology, at, route_into(topology, routes, at));
    tables.emplace(at, std::move(keys));
}

}  // namespace

Task<PKeyTables> read_pkeys(Engine& engine, const Topology& topology, std::vector<PortRef> ports) {
    const Routes routes = routes_to_nodes(topology);
    PKeyTables tables;
    co_await for_each_index(ports.size(), 64,
                            [&](std::size_t at) { return add_table(engine, topology, routes, ports[at], tables); });
    co_return tables;
}

Task<std::vector<PortPartitions>> read_partitions_at(Engine& engine, const Topology& topology,
                                                     std::vector<PortRef> ports) {
    std::erase_if(ports, [&](PortRef at) { return topology.nodes[at.node].is_further_plane(at.port); });
    std::vector<PortRef> ends = ports;
    for (const PortRef at : ports) {
        if (topology.switch_behind(at)) ends.push_back(*topology.port(at).peer);
    }
    PKeyTables tables = co_await read_pkeys(engine, topology, ends);

    // The subnet manager may have been between the two tables of a cable, or an answer garbled. So whatever is not as
    // at most ports counts only if it comes twice.
    std::map<PKeys, std::size_t> counts;
    for (const auto& [at, keys] : tables) {
        if (keys) ++counts[*keys];
    }
    std::erase_if(ends, [&](PortRef at) { return !tables.at(at) || 2 * counts[*tables.at(at)] > tables.size(); });
    const PKeyTables again = co_await read_pkeys(engine, topology, ends);

    std::vector<PortPartitions> read;
    for (const auto& [at, keys] : tables) {
        const Result<PKeys>& second = again.contains(at) ? again.at(at) : keys;
        if (keys && second && *second == *keys) read.push_back({topology.nodes[at.node].guid(), at.port, *keys});
    }
    co_return read;
}

}  // namespace diag

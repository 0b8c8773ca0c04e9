#include "query/route/forwarding.hpp"

#include <map>
#include <set>

#include "mad/sa.hpp"
#include "mad/smp.hpp"

namespace diag {
namespace {

LooksOdd names_no_port(PortNumber port_count) {
    return [port_count](const SmpBlock& block) {
        // Where any byte is a port, random ones show by how seldom they repeat.
        const bool is_scattered = port_count > 200 && std::set(block.bytes.begin(), block.bytes.end()).size() > 40;
        return is_scattered || std::ranges::any_of(block.bytes, [&](PortNumber port) {
                   return port > port_count && port != ForwardingBlock::no_route;
               });
    };
}

Task<> read_switch(Engine& engine, const Node& node, std::optional<DirectedRoute> route, unsigned first, unsigned last,
                   Result<UnicastTable>& table) {
    if (!node.is_switch()) co_return;
    if (!node.switch_info || !route) {
        table = Error{Cause::not_found, "its forwarding table cannot be read"};
        co_return;
    }
    table = co_await read_unicast_table(engine, {.route = route}, node.port_count(), first,
                                        std::min(last, node.switch_info->linear_top()));
}

Task<> read_groups(Engine& engine, const Node& node, std::optional<DirectedRoute> route, const LidRangeOf& range_of,
                   Result<std::vector<PortSet>>& table) {
    if (!node.switch_info || !route) co_return;
    const auto [first, last] = range_of(node);
    table = co_await read_multicast_table(engine, {.route = route}, node.port_count(), first, last);
}

Task<> ask_owner(Engine& engine, Lid lid, bool routed, std::optional<LidOwner>& owner) {
    if (!routed || !lid.is_unicast()) co_return;
    auto description = read_description(engine, {.lid = lid});
    const auto info = co_await smp_get<NodeInfo>(engine, {.lid = lid});
    const auto text = co_await description;
    if (info && text) owner = LidOwner{{*info, *text}, info->port_guid(), lid};
}

}  // namespace

Task<Result<SmpBlock>> read_forwarding_block(Engine& engine, Address address, PortNumber port_count, unsigned block) {
    const LooksOdd looks_odd = names_no_port(port_count);
    co_return co_await smp_get_block(engine, smp_request(address, ForwardingBlock::attribute, block), looks_odd);
}

Task<Result<UnicastTable>> read_unicast_table(Engine& engine, Address address, PortNumber port_count, unsigned first,
                                              unsigned last) {
    std::vector<std::uint32_t> blocks;
    for (unsigned block = first / 64; first <= last && block <= last / 64; ++block) blocks.push_back(block);
    const LooksOdd looks_odd = names_no_port(port_count);
    const auto read = co_await smp_get_blocks(engine, address, ForwardingBlock::attribute, blocks, looks_odd);
    if (!read) co_return read.error();
    UnicastTable table(last + 1, ForwardingBlock::no_route);
    for (unsigned lid = first; lid <= last; ++lid) table[lid] = (*read)[(lid / 64) - (first / 64)].bytes.at(lid % 64);
    co_return table;
}

Task<Result<UnicastTable>> ask_for_unicast_table(Engine& engine, Address sa, Lid lid) {
    using Block = LinearForwardingTableRecord;
    const auto blocks = co_await sa_table<Block>(engine, sa, Selection().where(Block::by_lid, lid.value));
    if (!blocks) co_return blocks.error();

    UnicastTable table;
    for (const Block& block : *blocks) {
        const std::size_t first = std::size_t{64} * block.block();
        table.resize(std::max(table.size(), first + 64), ForwardingBlock::no_route);
        std::ranges::copy(block.ports(), std::span(table).subspan(first).begin());
    }
    co_return table;
}

Task<Result<std::vector<PortSet>>> read_multicast_table(Engine& engine, Address address, PortNumber port_count,
                                                        unsigned first, unsigned last) {
    // A block has 32 LIDs, and 16 ports at each position.
    const unsigned positions = (port_count / 16U) + 1;
    std::vector<std::uint32_t> modifiers;
    for (unsigned block = first / 32; first <= last && block <= last / 32; ++block) {
        for (unsigned position = 0; position < positions; ++position)
            modifiers.push_back(position << 28 | (block - first_multicast_lid / 32));
    }

    const LooksOdd looks_odd = is_not_empty;
    const auto read =
        co_await smp_get_blocks(engine, address, {0x1B, "MulticastForwardingTable"}, modifiers, looks_odd);
    if (!read) co_return read.error();

    std::vector<PortSet> table;
    for (unsigned lid = first; lid <= last; ++lid) {
        PortSet& ports = table.emplace_back();
        for (unsigned position = 0; position < positions; ++position) {
            const SmpBlock& block = (*read)[((lid / 32 - first / 32) * positions) + position];
            ports |= PortSet(block.read({static_cast<std::uint16_t>(16 * (lid % 32)), 16})) << (16 * position);
        }
    }
    co_return table;
}

std::vector<std::optional<DirectedRoute>> routes_to_nodes(const Topology& topology) {
    std::vector<std::optional<DirectedRoute>> routes(topology.nodes.size());
    if (!topology.origin) return routes;

    routes[topology.origin->node].emplace();
    std::vector<NodeIndex> queue{topology.origin->node};
    for (std::size_t next = 0; next < queue.size(); ++next) {
        const Node& node = topology.nodes[queue[next]];
        const DirectedRoute here = *routes[queue[next]];
        for (PortNumber number = 1; number <= node.port_count() && !here.is_full(); ++number) {
            const auto peer = node.ports[number].peer;
            const bool forwards = node.is_switch() || (next == 0 && number == topology.origin->port);
            if (!forwards || !peer || routes[peer->node]) continue;
            routes[peer->node] = here.then(number);
            queue.push_back(peer->node);
        }
    }
    return routes;
}

Task<UnicastTables> read_unicast_tables(Engine& engine, const Topology& topology, unsigned first, unsigned last) {
    UnicastTables tables(topology.nodes.size(), UnicastTable());
    const auto routes = routes_to_nodes(topology);
    const auto read = [&](std::size_t at) {
        return read_switch(engine, topology.nodes[at], routes[at], first, last, tables[at]);
    };
    co_await for_each_index(tables.size(), 64, read);
    co_return tables;
}

Task<> read_tables_of(Engine& engine, const Topology& topology, const std::vector<NodeIndex>& switches,
                      UnicastTables& tables) {
    if (switches.empty()) co_return;
    const auto routes = routes_to_nodes(topology);
    const auto read = [&](std::size_t at) {
        const NodeIndex node = switches[at];
        return read_switch(engine, topology.nodes[node], routes[node], 0, first_multicast_lid - 1, tables[node]);
    };
    co_await for_each_index(switches.size(), 64, read);
}

Task<UnicastTables> read_tables_among(Engine& engine, const Topology& topology, const std::vector<PortRef>& ports) {
    UnicastTables tables(topology.nodes.size(), UnicastTable());
    std::set<std::pair<NodeIndex, unsigned>> reached;  // switches, each with a LID whose packets come there
    std::vector<std::pair<NodeIndex, unsigned>> ring;
    const auto reach = [&](std::optional<PortRef> at, unsigned lid) {
        if (at && topology.nodes[at->node].is_switch() && reached.emplace(at->node, lid).second)
            ring.emplace_back(at->node, lid);
    };

    std::map<NodeIndex, PortRef> leaves;
    for (const PortRef at : ports) leaves.emplace(topology.port(at).peer->node, *topology.port(at).peer);
    for (const PortRef to : ports) {
        for (unsigned path = 0; path < 1U << topology.port(to).lmc.value_or(0); ++path) {
            for (const auto& [leaf, at] : leaves) reach(at, topology.nodes[to.node].lid(to.port).value + path);
        }
    }

    for (std::set<NodeIndex> read; !ring.empty();) {
        std::vector<NodeIndex> unread;
        for (const auto& [node, lid] : ring) {
            if (read.insert(node).second) unread.push_back(node);
        }
        co_await read_tables_of(engine, topology, unread, tables);
        for (const auto& [node, lid] : std::exchange(ring, {})) {
            if (tables[node] && lid < tables[node]->size() && (*tables[node])[lid] <= topology.nodes[node].port_count())
                reach(topology.port({node, (*tables[node])[lid]}).peer, lid);
        }
    }
    co_return tables;
}

Task<MulticastTables> read_multicast_tables(Engine& engine, const Topology& topology, LidRangeOf range_of) {
    MulticastTables tables(topology.nodes.size(), std::vector<PortSet>());
    const auto routes = routes_to_nodes(topology);
    const auto read = [&](std::size_t at) {
        return read_groups(engine, topology.nodes[at], routes[at], range_of, tables[at]);
    };
    co_await for_each_index(tables.size(), 64, read);
    co_return tables;
}

LidOwners lid_owners_in(const Topology& topology) {
    LidOwners owners;
    for (const Node& node : topology.nodes) {
        for (const Port& port : node.ports) {
            if (!port.lid || !port.lid->is_unicast()) continue;
            const std::size_t end = port.lid->value + (1U << port.lmc.value_or(0));
            owners.resize(std::max(owners.size(), end));
            for (std::size_t lid = port.lid->value; lid < end; ++lid)
                owners[lid] = {{node.info, node.description}, port.guid, *port.lid, port.lmc.value_or(0)};
        }
    }
    return owners;
}

Task<LidOwners> ask_lid_owners(Engine& engine, const UnicastTable& table, PortNumber port_count) {
    LidOwners owners(table.size());
    const auto ask = [&](std::size_t lid) {
        return ask_owner(engine, Lid{static_cast<std::uint16_t>(lid)}, table[lid] <= port_count, owners[lid]);
    };
    co_await for_each_index(owners.size(), 256, ask);

    // Only a port that has answered for two LIDs is asked for its LMC.
    for (std::size_t lid = 1; lid < owners.size(); ++lid) {
        if (!owners[lid] || !owners[lid - 1] || owners[lid]->port_guid != owners[lid - 1]->port_guid) continue;
        LidOwner& previous = *owners[lid - 1];
        if (previous.lmc == 0) {
            const Address address{.lid = previous.base};
            const auto info = co_await smp_get<PortInfo>(engine, address);
            if (info) previous.lmc = info->lmc();
        }
        owners[lid] = previous;
    }
    co_return owners;
}

}  // namespace diag

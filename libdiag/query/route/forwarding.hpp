// Switches' forwarding tables.
#pragma once

#include "mad/engine.hpp"
#include "model/routes.hpp"

namespace diag {

// The table up to LID `last`. LIDs below `first` are not read, and have no route.
Task<Result<UnicastTable>> read_unicast_table(Engine& engine, Address address, PortNumber port_count, unsigned first,
                                              unsigned last);
Task<Result<WireBytes<64>>> read_forwarding_block(Engine& engine, Address address, PortNumber port_count,
                                                  unsigned block);

// The table of the switch with this LID, as the subnet manager has set it.
Task<Result<UnicastTable>> ask_for_unicast_table(Engine& engine, Address sa, Lid lid);

// The ports to copy to, for each multicast LID from `first` to `last`.
Task<Result<std::vector<PortSet>>> read_multicast_table(Engine& engine, Address address, PortNumber port_count,
                                                        unsigned first, unsigned last);

// A shortest directed route from the origin to each node. None for a node out of reach.
std::vector<std::optional<DirectedRoute>> routes_to_nodes(const Topology& topology);

Task<UnicastTables> read_unicast_tables(Engine& engine, const Topology& topology, unsigned first = 0,
                                        unsigned last = first_multicast_lid - 1);

// Only those of the switches that the routes among `ports` pass.
Task<UnicastTables> read_tables_among(Engine& engine, const Topology& topology, const std::vector<PortRef>& ports);
// Reads the tables of these switches into `tables`, afresh.
Task<> read_tables_of(Engine& engine, const Topology& topology, const std::vector<NodeIndex>& switches,
                      UnicastTables& tables);

// As read_unicast_tables. `range_of` gives the first and the last LID to read of a switch.
using MulticastTables = std::vector<Result<std::vector<PortSet>>>;
using LidRangeOf = std::function<std::pair<unsigned, unsigned>(const Node&)>;
Task<MulticastTables> read_multicast_tables(Engine& engine, const Topology& topology, LidRangeOf range_of);

// Who has a LID.
struct LidOwner {
    Node node;  // its NodeInfo and description only
    Guid port_guid;
    Lid base;
    std::uint8_t lmc = 0;
};
using LidOwners = std::vector<std::optional<LidOwner>>;  // by LID

LidOwners lid_owners_in(const Topology& topology);
// Asks each LID that `table` routes.
Task<LidOwners> ask_lid_owners(Engine& engine, const UnicastTable& table, PortNumber port_count);

}  // namespace diag

// The switches' forwarding tables in a history: the latest whole, and the way back from it as differences.
#pragma once

#include "model/routes.hpp"
#include "model/sample.hpp"
#include "store/database.hpp"

namespace diag {

std::vector<std::uint8_t> pack_table(const UnicastTable& table);

// Within a transaction. It gives the number of routes that have moved.
std::size_t write_route_tables(Database& database, std::int64_t run, const SampledSubnet& subnet);

// Each table that a switch has had from the run `first` to the run `last`. None if it was first read after those.
std::vector<UnicastTable> read_route_tables(Database& database, Guid node_guid, std::int64_t first, std::int64_t last);

}  // namespace diag

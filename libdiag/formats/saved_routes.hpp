// Unicast forwarding tables as ibroute, dump_fts, OpenSM and ibdiagnet write them.
#pragma once

#include "core/files.hpp"
#include "model/routes.hpp"

namespace diag {

inline constexpr std::size_t max_routes_size = 1024 * mebibyte;

// Puts the file's tables into `tables`, over those that are there. A switch that then has no whole table has an Error.
// Returns the switches that the file has and the fabric lacks. After an error, `tables` is as it was.
Result<std::vector<Guid>> add_saved_routes(const Topology& topology, UnicastTables& tables, std::string_view content,
                                           std::string_view file);

// What to say of the switches without a table. None if each has one.
std::optional<Error> missing_tables(const Topology& topology, const UnicastTables& tables);

}  // namespace diag

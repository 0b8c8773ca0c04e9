// Forwarding tables from a capture, for the tools that otherwise read them from the switches.
#pragma once

#include "cli/tool.hpp"
#include "model/snapshot.hpp"
#include "query/discover/resolve.hpp"

namespace diag::cli {

Options saved_tables_options();  // --load-cache and --load-routes

// The saved fabric, or null if the live one is meant. It fails unless that has the tables that are asked for.
const FabricSnapshot* fabric_with_tables(Tool& tool);

// "This port" and directed routes start where the fabric was seen from.
PortRef saved_port_at(const Topology& topology, const Destination& destination);
Lid saved_lid_of(const Topology& topology, const Destination& destination);

}  // namespace diag::cli

// Reads P_Key tables.
#pragma once

#include <map>

#include "mad/engine.hpp"
#include "model/partitions.hpp"
#include "model/topology.hpp"

namespace diag {

using PKeyTables = std::map<PortRef, Result<PKeys>>;

// Of adapters' ports, and of switches' outer ports.
Task<PKeyTables> read_pkeys(Engine& engine, const Topology& topology, std::vector<PortRef> ports);

// Of these ports of adapters, and of the switch ports that face them. Those that cannot be read are left out.
Task<std::vector<PortPartitions>> read_partitions_at(Engine& engine, const Topology& topology,
                                                     std::vector<PortRef> ports);

}  // namespace diag

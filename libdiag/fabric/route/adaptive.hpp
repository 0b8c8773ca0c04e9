// Adaptive routing: whether it is on, and where packets may then go. The switches' group tables are not read.
#pragma once

#include <set>

#include "fabric/topology.hpp"
#include "mad/engine.hpp"

namespace diag {

// False also where the switch does not tell.
Task<bool> routes_adaptively(Engine& engine, NodeInfo node, DirectedRoute route);
// Those of `switches` that do.
Task<std::vector<NodeIndex>> adaptive_among(Engine& engine, const Topology& topology,
                                            const std::vector<NodeIndex>& switches);

// The ports by which packets leave on any shortest path between two of `ports`.
std::set<PortRef> shortest_paths_among(const Topology& topology, const std::vector<PortRef>& ports);

}  // namespace diag

// Adaptive routing: whether it is on. The switches' group tables are not read.
#pragma once

#include <set>

#include "mad/engine.hpp"
#include "model/topology.hpp"

namespace diag {

// False also where the switch does not tell.
Task<bool> routes_adaptively(Engine& engine, NodeInfo node, DirectedRoute route);
// Those of `switches` that do.
Task<std::vector<NodeIndex>> adaptive_among(Engine& engine, const Topology& topology,
                                            const std::vector<NodeIndex>& switches);

}  // namespace diag

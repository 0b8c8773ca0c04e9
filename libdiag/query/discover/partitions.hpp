// Which partitions a port is in.
#pragma once

#include "mad/engine.hpp"
#include "model/topology.hpp"

namespace diag {

// The keys that are in use in the table of an adapter's port, with their bit for full membership.
Task<Result<std::vector<std::uint16_t>>> read_pkeys(Engine& engine, const Topology& topology, PortRef at);

}  // namespace diag

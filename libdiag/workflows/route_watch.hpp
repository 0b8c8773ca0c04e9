// When a collector reads the forwarding tables: only on a sign of change, and at a bounded rate.
#pragma once

#include "mad/session.hpp"
#include "query/counters/port_samples.hpp"
#include "store/subnet_memory.hpp"

namespace diag {

// Whether the master has sent so much between the two that it must have swept the whole fabric, as it does to route.
bool has_swept(const ManagerMark& before, const ManagerMark& after, const Topology& topology);

// Puts the tables of the shard's switches into `subnet`, if that is due. They come from the subnet administrator, so
// they cost the switches nothing and need no M_Key.
Task<Result<void>> read_routes_if_due(Session& session, SubnetMemory& memory, Shard shard, SampledSubnet& subnet);

}  // namespace diag

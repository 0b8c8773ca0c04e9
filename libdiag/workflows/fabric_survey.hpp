// What the checks need to know of a subnet.
#pragma once

#include "mad/session.hpp"
#include "model/snapshot.hpp"

namespace diag {

// Asks each port that says it has a subnet manager: directly after a walk, and otherwise through the subnet
// administrator.
Task<std::vector<SubnetManager>> find_managers(Session& session, const Topology& topology, bool always_direct = false);

// The whole subnet, without counters and routes.
Task<Result<FabricSnapshot>> survey_fabric(Session& session, bool ask_fdr10);
// The same from the subnet administrator alone.
Task<Result<FabricSnapshot>> survey_fabric_quickly(Session& session);

// Only the local port's own link: about ten SMPs.
// None if it would have to ask the subnet administrator, and may not.
Task<Result<std::optional<FabricSnapshot>>> survey_link(Session& session, bool ask_fdr10, bool may_ask_sa);

}  // namespace diag

// Takes the snapshot that the checks look at. It only reads.
#pragma once

#include "collect/sampler.hpp"
#include "collect/snapshot.hpp"
#include "store/history.hpp"

namespace diag {

// A host without RDMA devices has no ports; only a device that was asked for by name must exist.
Result<HostSnapshot> survey_host(Sysfs& sysfs, const PortSelector& selector);

// The whole subnet, without counters and routes.
Task<Result<FabricSnapshot>> survey_fabric(Session& session, bool ask_fdr10);
// Only the local port's own link: about ten SMPs.
Task<Result<FabricSnapshot>> survey_link(Session& session, bool ask_fdr10);

// Adds the errors and the waiting that a history has seen, unless the port has got another cable since.
Result<void> add_history(Snapshot& snapshot, History& history, milliseconds span);

}  // namespace diag

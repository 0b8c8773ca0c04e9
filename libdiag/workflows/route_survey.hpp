// The routes of a whole fabric, or of a job at the cost of only those routes.
#pragma once

#include "mad/session.hpp"
#include "model/snapshot.hpp"

namespace diag {

// Reads the forwarding tables that `fabric.job` needs, or all, and whether those switches route adaptively. It derives
// the snapshot afresh.
Result<void> survey_routes(Session& session, Snapshot& snapshot);

// Adds a gap for each switch of the first fabric whose table could not be read, or one for a missing key.
void note_unread_tables(Snapshot& snapshot);

// Reads both ends of the job's links into a view of the subnet administrator's. False if they show that it is out of
// date.
Task<bool> confirm_job(Engine& engine, FabricSnapshot& fabric);

}  // namespace diag

// Bandwidth tests of this host by itself, with some peers, or as one host of a job. Outliers are tested again.
#pragma once

#include "analysis/mesh/load_plan.hpp"
#include "workflows/load/load_server.hpp"
#include "workflows/load/pair_test.hpp"

namespace diag {

// Each rail to itself, and to its neighbours.
Mesh survey_own_bandwidth(LoadHost& host, const LoadOptions& options);

// One peer after the other, on all rails at once.
Mesh survey_bandwidth_to(const std::vector<std::string>& peers, LoadHost& host, const LoadOptions& options);

// The pairs that this host begins. It ends when the others have no more use for `server`.
Mesh survey_bandwidth_in_job(const LoadPlan& plan, LoadHost& host, const LoadServer& server,
                             const LoadOptions& options);

}  // namespace diag

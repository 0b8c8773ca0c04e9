// Judges all that was measured between hosts.
#pragma once

#include "analysis/mesh/fabric_routes.hpp"
#include "analysis/mesh/switches.hpp"

namespace diag {

struct MeshContext {
    const FabricRoutes* routes = nullptr;
    SwitchNames switch_names{};
    std::vector<Plan> plans{};
    std::optional<double> least_gbps{}, most_round_trip_us{};
};

// The likeliest first. It marks the pairs that are slow or late, and may add errors and notes.
std::vector<Suspect> judge_mesh(Mesh& mesh, const MeshContext& context);

}  // namespace diag

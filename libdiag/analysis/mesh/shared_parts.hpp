// Finds the parts that the slow or late pairs share, and that no sound pair uses.
#pragma once

#include "analysis/mesh/fabric_routes.hpp"
#include "analysis/mesh/suspect.hpp"

namespace diag {

// A pair that is neither clearly sound nor bad is left out.
struct PairTrial {
    const MeshPair* pair;
    bool is_bad;
};

struct TrialTerms {
    std::string symptom;
    bool is_round_trip = false;  // so it does not tell the directions apart
    std::function<std::string(const std::vector<const MeshPair*>&)>
        figures{};  // "carry 190 Gb/s, where others carry 390"
};

// Each bad trial is explained by one suspect. Without `routes`, only the pairs' ends are known.
std::vector<Suspect> blame_shared_parts(const std::vector<PairTrial>& trials, const FabricRoutes* routes,
                                        const TrialTerms& terms);

}  // namespace diag

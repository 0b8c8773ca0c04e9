// Which pairs test their bandwidth, in which round. Every host works out the same plan for itself.
#pragma once

#include "analysis/mesh/fabric_routes.hpp"

namespace diag {

struct PlannedEnd {
    std::size_t host = 0;
    std::optional<PortRef> port{};  // none: each rail, with the same rail of the other host
    Guid guid{};
};

// `first` begins the test, and reports both directions.
struct PlannedPair {
    PlannedEnd first, second;
};

// No adapter is in two pairs of a round.
using LoadRounds = std::vector<std::vector<PlannedPair>>;

struct LoadPlan {
    std::vector<std::string> hosts{};
    LoadRounds rounds{};

    // With routes.
    std::size_t cable_count = 0;       // between switches
    std::vector<PortRef> uncovered{};  // an end of each that no pair loads
    std::vector<Error> errors{};
};

// At most `most_rounds` of the rounds in which each host would meet each other.
LoadPlan plan_by_hosts(std::vector<std::string> hosts, std::size_t most_rounds);

// No two pairs of a round share a cable, and each cable that the hosts' routes use is loaded by several.
LoadPlan plan_by_routes(std::vector<std::string> hosts, const FabricRoutes& routes);

}  // namespace diag

// Where a job's packets may have gone over a time in which cables came and went.
#pragma once

#include "model/sample.hpp"

namespace diag {

struct PastCabling {
    std::set<std::pair<PortId, PortId>> cables{};  // each from its lower end
    std::set<PortId> failed{};                     // ports that were down at some time
    std::set<Guid> adapters{};                     // which forward nothing

    void add(const PortId& id, const PortFacts& facts);
};

// Both ends of each cable on a shortest path between two of `members`, which are adapters. That is with all the cables,
// and again without those that failed, for the detours.
std::set<PortId> ports_on_possible_routes(const PastCabling& cabling, const std::set<Guid>& members);

}  // namespace diag

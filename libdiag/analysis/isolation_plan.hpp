// Whether a cable may be taken out of service, and how.
#pragma once

#include "analysis/outage.hpp"
#include "model/isolation.hpp"
#include "model/snapshot.hpp"

namespace diag {

struct IsolationLimits {
    std::uint64_t percent_of_uplinks = 25;  // of any one switch
    std::uint64_t links = 10;
};

struct IsolationPlan {
    Topology topology;  // with only the links that can be relied on, and this cable
    Hosts hosts{};
    Outage outage{};
    OutageEffect effect{};
    Isolation entry{};              // its links and their rate
    std::vector<Error> refusals{};  // none if it is safe
};

// For the cable at that port of the snapshot's fabric. A link that is down is known from the lost links.
// The snapshot's isolations count as down, whatever their ports say. It fails if there is no such cable.
Result<IsolationPlan> plan_isolation(const Snapshot& snapshot, PortRef at, const IsolationLimits& limits);

Isolation::End isolation_end(const Topology& topology, PortRef at, const NameMap& names);

}  // namespace diag

// What changed between two topologies.
#pragma once

#include "model/topology.hpp"

namespace diag {

struct DiffChecks {
    bool cables = false;
    bool states = false;
    bool lids = false;
    bool descriptions = false;
};

struct NodeChange {
    std::optional<NodeIndex> before{};  // none if it is new
    std::optional<NodeIndex> after{};   // none if it has gone
    bool itself = false;                // its description, its LID or its number of ports
    std::vector<PortNumber> ports{};
};

// The nodes that have gone or changed, and then the new ones.
std::vector<NodeChange> compare(const Topology& before, const Topology& after, DiffChecks checks);

}  // namespace diag

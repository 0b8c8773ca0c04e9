// How a switch spreads its destinations over ports that would serve them equally well.
#pragma once

#include "model/routes.hpp"

namespace diag {

// Ports that lead up the tree, and are all on a shortest path to some host ports.
struct EqualUplinks {
    std::vector<PortNumber> ports;
    std::map<PortNumber, std::size_t> destinations;  // of those host ports, by the port that the table gives them
};

// For each node, each such set of two or more ports.
std::vector<std::vector<EqualUplinks>> equal_uplinks(const Topology& topology, const UnicastTables& tables);

}  // namespace diag

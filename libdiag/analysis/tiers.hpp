// Where each switch stands in a tree.
#pragma once

#include <string>
#include <vector>

#include "model/panel.hpp"

namespace diag {

// Each switch's tier: 1 for a leaf, and one more for each cable above. 0 for other nodes, or if there is no leaf.
std::vector<unsigned> tiers_of(const Topology& topology);

// The switches that a node is cabled to, once for each cable.
std::vector<NodeIndex> switches_beside(const Topology& topology, NodeIndex node);
// How many of its cables lead to a host's adapter.
std::size_t host_ports_beside(const Topology& topology, NodeIndex node);

}  // namespace diag

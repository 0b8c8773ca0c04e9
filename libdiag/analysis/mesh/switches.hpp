// What is known of the Ethernet switches: their names, and which adapter hangs on which.
#pragma once

#include "analysis/mesh/suspect.hpp"
#include "model/plan.hpp"

namespace diag {

using SwitchNames = std::map<std::string, std::string>;  // by address

// Names the switches among `suspects`, and makes one of those that are the same switch under two addresses.
void unite_switches(std::vector<Suspect>& suspects, const std::vector<MeshPair>& pairs, SwitchNames names);

// If the leaves mostly serve one rail each, the adapters that are on another rail's.
std::vector<Suspect> find_wrong_leaves(const std::vector<MeshPair>& pairs);

// The adapters that are not on the switch port that the plans give them. It adds to `mesh` how many it could compare.
std::vector<Suspect> compare_with_plans(Mesh& mesh, const std::vector<Plan>& plans);

}  // namespace diag

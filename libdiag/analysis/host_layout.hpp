// What the cabling means for hosts: a scheduler's tree.
#pragma once

#include <set>
#include "model/hosts.hpp"

namespace diag {

struct SlurmSwitch {
    std::string name;
    std::vector<NodeIndex> members;  // the real switches that it stands for
    std::vector<std::string> hosts{};
    std::vector<std::string> switches{};
};

// Leaves first. Each host is under exactly one, and switches that serve the same are merged.
std::vector<SlurmSwitch> slurm_tree(const Topology& topology, const Hosts& hosts, const NameMap& names);

// The leaves that hosts of several racks have in common, as for storage.
std::set<NodeIndex> shared_leaves(const Topology& topology, const Hosts& hosts);

}  // namespace diag

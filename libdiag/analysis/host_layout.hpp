// What the cabling means for hosts: a scheduler's tree, and who depends on which switch.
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

struct DrainEffect {
    std::vector<std::string> cut_off, lose_a_rail;
    std::vector<NodeIndex> unidentified;  // adapters that lose a port
    std::vector<NodeIndex> switches;      // others that are cut off
};

// Of the parts into which the fabric falls without `down`, the one with the most adapters counts as the fabric.
DrainEffect drain_effect(const Topology& topology, const Hosts& hosts, const std::vector<NodeIndex>& down);

}  // namespace diag

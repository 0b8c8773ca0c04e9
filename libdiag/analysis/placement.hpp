// A scheduler's tree as levels, in each of which every host is in exactly one group.
#pragma once

#include "analysis/host_layout.hpp"

namespace diag {

struct HostGroup {
    std::string name;  // unique on all levels, and valid as a DNS label
    std::vector<std::string> hosts{};
    std::vector<std::size_t> parts{};  // its groups on the level below
};
using Levels = std::vector<std::vector<HostGroup>>;

// The leaves first, and on each level those next to each other that are near each other. A higher group is named after
// its first leaf, so that no name changes while a spine is down.
Levels levels_of(const std::vector<SlurmSwitch>& tree, const Topology& topology);

// For Slurm's blocks, which are the leaves: the size of the smallest, and then what each higher level's groups hold,
// for as long as they hold the same power of two of leaves.
std::vector<std::size_t> block_sizes(const Levels& levels);

bool is_dns_label(std::string_view name);
bool is_dns_name(std::string_view name);

}  // namespace diag

// What a sampler keeps of its subnet from one sample to the next, to spare the subnet manager.
#pragma once

#include "core/time_text.hpp"
#include "model/topology.hpp"
#include "query/discover/paths.hpp"

namespace diag {

struct SubnetMemory {
    std::optional<Topology> topology{};
    WallTime found{};
    Paths paths{};
};

// A line of JSON, and then the topology as the stock tools cache it. It must have a topology.
std::string to_memory_file(const SubnetMemory& memory);
Result<SubnetMemory> parse_memory_file(std::string_view content, std::string_view file);

// The service levels that such a file has for the paths from `port` to those ports that still have their LIDs.
std::map<Lid, std::uint8_t> recall_levels(const std::string& path, const LocalPort& port, const Topology& now);

}  // namespace diag

// What a sampler keeps of its subnet from one sample to the next, to spare the subnet manager.
#pragma once

#include "core/time_text.hpp"
#include "model/counter_marks.hpp"
#include "model/topology.hpp"
#include "query/discover/paths.hpp"

namespace diag {

// How the managers were at the last sample.
struct ManagerMark {
    std::uint64_t roles = 0;  // a hash of who had which
    Guid master{};
    std::uint32_t activity = 0;  // the master's count, which starts again with it
    WallTime time{};
};

struct RouteMark {
    std::uint64_t sign = 0;  // a hash of what the routes were made for, when they were last read
    WallTime paid_until{};   // each reading moves it on, which limits their rate
};

struct SubnetMemory {
    std::optional<Topology> topology{};
    WallTime found{};
    Paths paths{};
    ManagerMark managers{};
    RouteMark routes{};
    CounterMarks counters{};
};

// A line of JSON, and then the topology as the stock tools cache it. It must have a topology.
std::string to_memory_file(const SubnetMemory& memory);
Result<SubnetMemory> parse_memory_file(std::string_view content, std::string_view file);

// The service levels that such a file has for the paths from `port` to those ports that still have their LIDs.
std::map<Lid, std::uint8_t> recall_levels(const std::string& path, const LocalPort& port, const Topology& now);

}  // namespace diag

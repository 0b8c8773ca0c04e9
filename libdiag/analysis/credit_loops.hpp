// Whether packets can wait for each other's buffers in a cycle, lane by lane.
#pragma once

#include "model/snapshot.hpp"

namespace diag {

struct Turn {
    NodeIndex node;
    PortNumber in, out;

    auto operator<=>(const Turn&) const = default;
};

struct LaneLoop {
    std::vector<PortRef> ports{};    // each waits for the next. What is known proves it
    bool lanes_are_known = true;     // of all routes that matter. Otherwise there may be a loop that `ports` lacks
    std::set<Turn> unread_tables{};  // that routes of a known service level need
};

// The fabric's routes must have been analysed.
LaneLoop find_lane_loop(const FabricSnapshot& fabric);

// The ports that a job uses, or else those of all hosts.
std::vector<PortRef> routed_host_ports(const FabricSnapshot& fabric);

// For each switch, whether packets between it and `origin` stay out of credit loops on any service level. That holds if
// the cables form no cycle, or if all its shortest paths go up a tree and then down.
std::vector<bool> is_safe_on_any_level(const Topology& topology, std::optional<PortRef> origin);

}  // namespace diag

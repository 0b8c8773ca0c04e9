// Follows the switches' forwarding tables, hop by hop, with directed SMPs.
#pragma once

#include <vector>

#include "mad/attributes.hpp"
#include "mad/engine.hpp"

namespace diag {

struct Hop {
    DirectedRoute route;
    NodeInfo info;
    PortNumber out_port = 0;  // 0 at the last
};

struct Trace {
    std::vector<Hop> hops;       // the first is the start
    std::optional<Error> fault;  // why it ends at the last hop, unless that is a switch with the LID or an adapter
};

// The way of a packet for `lid` that starts at the node at the end of `start`.
Task<Trace> follow_lid(Engine& engine, DirectedRoute start, Lid lid);

}  // namespace diag

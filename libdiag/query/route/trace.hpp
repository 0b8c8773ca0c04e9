// Follows the switches' forwarding tables, hop by hop, with directed SMPs.
#pragma once

#include <vector>

#include "mad/engine.hpp"
#include "model/routes.hpp"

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

// The directed route to an address, and then on by `rest`.
Task<Result<DirectedRoute>> route_onward(Engine& engine, Address start, DirectedRoute rest);

// The way between two ports; with `group`, that of a packet for this multicast LID.
Task<NamedTrace> trace_between(Engine& engine, Lid from, Lid to, std::optional<Lid> group = {});

}  // namespace diag

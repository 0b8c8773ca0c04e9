// Tells a node that is silent from a fabric that changed while it was walked.
#pragma once

#include "mad/engine.hpp"
#include "model/topology.hpp"

namespace diag {

// A Get that was not answered.
struct Silence {
    DirectedRoute route;
    Attribute attribute;
    std::uint32_t modifier = 0;
};

// Whether one of them is answered now, or was asked by a route that no longer leads there.
Task<bool> has_changed(Engine& engine, const Topology& topology, const std::vector<Silence>& silences);

}  // namespace diag

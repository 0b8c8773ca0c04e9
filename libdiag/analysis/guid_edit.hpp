// Gives a node or a port of a saved fabric another GUID, as after its hardware has been replaced.
#pragma once

#include "model/topology.hpp"

namespace diag {

struct GuidEdit {
    enum class Kind : std::uint8_t { switch_node, adapter, system_image, port };

    Kind kind;
    Guid before, after;
    Guid node{};  // whose port is meant
};

// Returns how many nodes it changed. A switch and its ports have one GUID, so they change together.
// It fails, with nothing changed, if the old GUID is not there, or if the new one would be 0 or a duplicate.
Result<std::size_t> edit_guid(Topology& topology, const GuidEdit& edit);

}  // namespace diag

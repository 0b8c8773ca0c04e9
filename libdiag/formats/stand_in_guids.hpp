// Where a saved fabric tells no node GUID, an adapter goes by the GUID of its first port.
#pragma once

#include "model/topology.hpp"

namespace diag {

// `reference` with the node GUIDs that its adapters have in `fabric`, wherever either goes by such a stand-in.
// Only then can the two be compared by node GUID. Its nodes' indexes change.
Topology with_node_guids_of(Topology reference, const Topology& fabric);

}  // namespace diag

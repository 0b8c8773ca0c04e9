#include "counters/sample.hpp"

namespace diag {

PortId id_of(const Topology& topology, PortRef at) {
    const Node& node = topology.nodes[at.node];
    return {.guid = node.is_switch() ? node.guid() : topology.port(at).guid,
            .number = node.is_further_plane(at.port) ? node.planes_of(at.port).front() : at.port};
}

}  // namespace diag

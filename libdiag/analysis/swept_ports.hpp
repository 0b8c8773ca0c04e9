// Which ports a sweep of counters reads, and its failures by node.
#pragma once

#include <map>

#include "model/name_map.hpp"

namespace diag {

// Whether a sweep of all links reads this port.
inline bool is_swept(const Topology& topology, PortRef at) { return at.port != 0 && topology.port(at).is_linked(); }

struct NodeFailure {
    NodeIndex node;
    std::optional<PortNumber> port;  // if it was only one
    Error error;                     // it names the place
};

// Whether the port was not asked at all: a partition hides it, or the way there may be unsafe.
inline bool was_not_asked(const Error& error) { return error.cause == Cause::no_access || error.cause == Cause::usage; }

// One for each node, however many ports it costs; and one for all that were not asked for one reason.
std::vector<NodeFailure> failures_by_node(const Topology& topology, const NameMap& names,
                                          const std::map<PortRef, Error>& failures);

}  // namespace diag

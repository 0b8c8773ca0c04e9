// Finds a port by the name of its node.
#pragma once

#include "model/name_map.hpp"
#include "query/discover/resolve.hpp"

namespace diag {

// The one port with that name. It is an error that lists them if there are several.
Result<PortRef> port_named(const Topology& topology, const std::string& name, const NameMap& names);

// The same, but the name of a chassis or a host stands for all its ASICs or ports.
Result<std::vector<PortRef>> ports_named(const Topology& topology, const std::string& name, const NameMap& names);

// The nodes of the live fabric, as cheaply as these names can be found among them.
Task<Result<Topology>> topology_with_names(Session& session, std::vector<std::string> wanted, const NameMap& names);

// Its LID, or a directed route if it has none.
Destination destination_at(const Topology& topology, PortRef at);

// Its LID on the live fabric, or a directed route if it has none.
Task<Result<Destination>> find_by_name(Session& session, std::string name, const NameMap& names);

}  // namespace diag

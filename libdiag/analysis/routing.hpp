// What the forwarding tables do with the traffic among a set of ports.
#pragma once

#include <map>
#include <set>

#include "model/routes.hpp"

namespace diag {

// For every ordered pair of ports from two different groups. It takes each switch once for each destination, not each
// pair. A port with several LIDs is checked on all, and loaded on its first.
RouteAnalysis analyse_routes(const Topology& topology, const UnicastTables& tables,
                             const std::vector<std::vector<PortRef>>& groups);

// Each cabled port of a host adapter, as a group of its own with its planes.
std::vector<std::vector<PortRef>> every_host_port(const Topology& topology);

// How many cables a job's packet needs from the nearest of these switches to each other. None for one out of reach.
std::vector<std::optional<unsigned>> switch_hops_from(const Topology& topology, std::vector<NodeIndex> starts);

// The ports by which packets leave on any shortest path between two of `ports`.
std::set<PortRef> shortest_paths_among(const Topology& topology, const std::vector<PortRef>& ports);

}  // namespace diag

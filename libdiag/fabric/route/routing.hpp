// What the forwarding tables do with the traffic among a set of ports.
#pragma once

#include <map>

#include "fabric/route/forwarding.hpp"

namespace diag {

struct RouteFault {
    enum class Kind : std::uint8_t {
        no_route,
        dead_port,   // it leaves by a port without a link
        wrong_node,  // it is handed to a port that does not have the LID
        loop,
        out_of_sight,  // it meets a silent node or a link that is not active: no fault of the tables
    };

    Kind kind;
    PortRef at;  // the switch at fault, and the port that it chooses
    PortRef destination;
    std::uint64_t sources;
};

struct RouteAnalysis {
    std::uint64_t pairs = 0;
    std::vector<RouteFault> faults;
    std::map<PortRef, std::uint64_t> load;  // how many routes leave by each port
    // Switch ports of which each waits for buffers of the next, and the last for the first's. Empty if there is no such
    // cycle.
    std::vector<PortRef> credit_loop;
};

// For every ordered pair of ports from two different groups. It takes each switch once for each destination, not each
// pair. A port with several LIDs is checked on all, and loaded on its first.
RouteAnalysis analyse_routes(const Topology& topology, const UnicastTables& tables,
                             const std::vector<std::vector<PortRef>>& groups);

// Each cabled port of a host adapter, as a group of its own with its planes.
std::vector<std::vector<PortRef>> every_host_port(const Topology& topology);

}  // namespace diag

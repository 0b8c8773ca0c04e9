// Forwarding tables, and what they do with the traffic.
#pragma once

#include <bitset>
#include <map>
#include <set>

#include "model/topology.hpp"

namespace diag {

inline constexpr unsigned first_multicast_lid = 0xC000;

using PortSet = std::bitset<256>;

// The port to leave a switch by, for each LID from 0 on.
using UnicastTable = std::vector<PortNumber>;
// The table of each switch, by node. It is empty for all other nodes.
using UnicastTables = std::vector<Result<UnicastTable>>;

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
    // cycle. It is a credit loop only if the routes share a lane there.
    std::vector<PortRef> credit_loop;
    std::set<PortRef> cyclic_ports;  // on any such cycle, or between two
};

inline constexpr std::uint8_t unknown_level = 0xFF;

// The service levels of the paths from one port.
struct PathLevels {
    Guid source{};                       // the port's, or its node's
    std::vector<std::uint8_t> by_lid{};  // of the destination
};

constexpr void describe(auto& field, Type<PathLevels> /*type*/) {
    field("source", &PathLevels::source);
    field("by_lid", &PathLevels::by_lid);
}

// A switch's SL-to-VL table for the packets from one port to another.
struct LaneTable {
    Guid node_guid{};
    PortNumber in = 0, out = 0;
    std::uint64_t lanes = 0;  // four bits for each service level, with 0 in the highest

    [[nodiscard]] unsigned lane_of(unsigned level) const { return lanes >> (60 - (4 * level)) & 0xF; }
};

constexpr void describe(auto& field, Type<LaneTable> /*type*/) {
    field("node_guid", &LaneTable::node_guid);
    field("in", &LaneTable::in);
    field("out", &LaneTable::out);
    field("lanes", &LaneTable::lanes);
}

// What tells the virtual lane that a route takes on each link. It may be partial.
struct LaneSettings {
    std::vector<PathLevels> levels{};
    std::vector<LaneTable> tables{};
};

constexpr void describe(auto& field, Type<LaneSettings> /*type*/) {
    field("levels", &LaneSettings::levels);
    field("tables", &LaneSettings::tables);
}

struct NamedHop {
    Node node;  // its NodeInfo, as seen from the hop before, and its description
    Lid lid{};
    std::uint8_t lmc = 0;
    PortNumber out_port = 0;
    bool adaptive = false;  // it may send packets out of other ports too
};

struct NamedTrace {
    std::vector<NamedHop> hops;
    std::optional<Error> fault;  // why it ends at the last hop, unless that is the destination
};

}  // namespace diag

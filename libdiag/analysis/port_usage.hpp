// Which destinations, and how many, a switch's forwarding table sends out of each port.
#pragma once

#include "model/routes.hpp"

namespace diag {

// A port of an adapter or a router, with its LIDs.
struct RoutedPort {
    PortRef at;
    Lid base;
    unsigned lid_count = 1;
};
std::vector<RoutedPort> routed_ports(const Topology& topology);

// Those of `destinations` that have at least one LID which leaves by `port`.
std::vector<RoutedPort> routed_through(const UnicastTable& table, PortNumber port,
                                       const std::vector<RoutedPort>& destinations);

struct PortUsage {
    PortNumber port = 0;
    unsigned lids = 0;
};

struct SwitchUsage {
    // Each port that is linked or has a route, except one that carries just the LIDs of the host on its cable.
    std::vector<PortUsage> ports;
    unsigned ports_in_use = 0;  // with those to hosts
    unsigned lids = 0;          // on all of them
};
SwitchUsage usage_of(const Topology& topology, NodeIndex index, const UnicastTable& table,
                     const std::vector<RoutedPort>& destinations);

enum class Evenness : std::uint8_t {
    every_port,  // no port carries two LIDs more than another
    // A switch with more than 12 ports in use may also have idle ports, or two halves that are each even.
    by_group,
};
bool is_balanced(const SwitchUsage& usage, Evenness wanted);

}  // namespace diag

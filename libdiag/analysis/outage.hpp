// What it costs if some switches or cables go down.
#pragma once

#include <set>

#include "model/hosts.hpp"
#include "model/routes.hpp"

namespace diag {

struct Outage {
    std::vector<NodeIndex> switches{};
    std::set<PortRef> cables{};  // by either end; each plane counts apart
};

struct OutageEffect {
    struct Uplinks {
        NodeIndex node;
        std::size_t before, after;
    };

    std::vector<std::string> cut_off, lose_a_rail;
    std::vector<NodeIndex> unidentified;  // adapters that lose a port
    std::vector<NodeIndex> switches;      // others that are cut off
    std::vector<PortRef> managers;        // that are cut off or go down
    bool may_have_managers = false;       // among what is lost, since the topology lacks its ports' settings
    bool loses_origin = false;

    std::vector<Uplinks> uplinks;  // of the switches at the cables' lower ends
    // Two leaves that are left without a way up the tree and down again, the only kind that most routing engines use.
    std::optional<std::pair<NodeIndex, NodeIndex>> leaves_apart;

    [[nodiscard]] bool loses_adapters() const {
        return !cut_off.empty() || !lose_a_rail.empty() || !unidentified.empty();
    }
};

// Of the parts into which the fabric then falls, the one with the most adapters counts as the fabric.
OutageEffect effect_of(const Outage& outage, const Topology& topology, const Hosts& hosts);

// How many of the hosts' ports a switch's table reaches by that port.
std::size_t count_destinations(const Topology& topology, const UnicastTable& table, PortNumber port);

}  // namespace diag

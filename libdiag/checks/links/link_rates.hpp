// What the checks of a link's rate share.
#pragma once

#include "checks/check.hpp"

namespace diag::checks {

// Unknown is not slow. Neither is a link that retrained between the reads of its two ends.
inline bool has_a_sure_rate(const SeenPort& cable) {
    return cable.near().rate.known() && (!cable.far().rate.known() || cable.far().rate == cable.near().rate);
}

// None unless the rate and both ends' abilities are known.
inline std::optional<Headroom> sure_headroom(const SeenPort& cable, Ability ability) {
    const auto headroom = headroom_of(cable.fabric.topology, cable.at, ability);
    return has_a_sure_rate(cable) && headroom && headroom->best.known() ? headroom : std::nullopt;
}

// A port that is split in two runs on half its lanes, and so does the other half beside it.
inline bool is_split(const Topology& topology, PortRef at) {
    const std::vector<Port>& ports = topology.nodes[at.node].ports;
    const std::size_t twin = at.port % 2 == 1 ? at.port + 1U : at.port - 1U;
    return ports[at.port].rate.lanes == 2 && twin < ports.size() && ports[twin].peer &&
           ports[twin].rate == ports[at.port].rate;
}

}  // namespace diag::checks

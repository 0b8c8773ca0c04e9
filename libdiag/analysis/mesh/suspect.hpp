// What is at fault between hosts.
#pragma once

#include "model/mesh.hpp"
#include "model/topology.hpp"

namespace diag {

struct Suspect {
    enum class Kind : std::uint8_t {
        rail,
        router,  // a switch. On RoCE it is known by the address from which it answers a trace
        host,
        group,  // adapters of one rail that fail together, so probably what they share
        adapter,
        route,  // the source's own addresses or routes
        path,   // the evidence does not single out a part
        cable,
    };

    Kind kind = Kind::path;
    std::string symptom{};  // "loss", "mtu", "echo_loss", "wrong_leaf", "errors", or a pair's state
    MeshEnd place{};        // as much of it as fits the kind
    std::vector<MeshEnd> members{};
    std::size_t pairs = 0;  // that it explains
    std::string reason{};
    std::string name{};                    // of a switch or a cable, if that is known
    std::optional<PortRef> fabric_port{};  // on InfiniBand: an end of the cable, or port 0 of the switch
};

std::string_view name_of(Suspect::Kind kind);
// What a state says of the source or the target, as a phrase.
std::string_view meaning_of(MeshPair::State state);
std::string_view next_step_for(const Suspect& suspect);

// For the pairs that lose packets or get no answer. Each is explained by one at least, and an untested pair is no
// evidence.
std::vector<Suspect> find_suspects(const std::vector<MeshPair>& pairs);

}  // namespace diag

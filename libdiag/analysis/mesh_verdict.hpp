// From the pairs that failed, and those that did not, to what is at fault.
#pragma once

#include "model/mesh.hpp"

namespace diag {

struct Suspect {
    enum class Kind : std::uint8_t {
        rail,
        router,  // a switch, by the address from which it answers a trace
        host,
        group,  // adapters of one rail that fail together, so probably what they share
        adapter,
        route,  // the source's own addresses or routes
        path,   // the evidence does not single out a part
    };

    Kind kind = Kind::path;
    std::string symptom{};  // "loss", "mtu", "echo_loss", or a pair's state
    MeshEnd place{};        // as much of it as fits the kind
    std::vector<MeshEnd> members{};
    std::size_t pairs = 0;  // that it explains
    std::string reason{};
};

std::string_view name_of(Suspect::Kind kind);
// What a state says of the source or the target, as a phrase.
std::string_view meaning_of(MeshPair::State state);

// The likeliest first. Each pair that failed is explained by one at least, and an untested pair is no evidence.
std::vector<Suspect> find_suspects(const std::vector<MeshPair>& pairs);

}  // namespace diag

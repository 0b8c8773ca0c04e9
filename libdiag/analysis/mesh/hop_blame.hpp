// Finds the routers that failed flows share and good flows avoid.
#pragma once

#include "model/mesh.hpp"

namespace diag {

struct BlamedHop {
    std::string address{};
    bool beyond = false;  // the flows vanish after `address`, before the next router can answer
    MeshPath through{};   // sums over the flows that pass it
    Losses others{};      // the flows of the same pairs that do not
    std::vector<std::size_t> pairs{};
};

struct HopBlame {
    std::vector<BlamedHop> hops{};
    std::vector<bool> explained{};  // for each pair: those hops account for its loss
};

// Loss on nearly every flow of a pair does not depend on the path.
inline bool hits_every_flow(const MeshPair& pair) {
    return pair.flows && pair.flows->lost > 0 && pair.flows->lost * 10 >= pair.flows->sent * 9;
}

HopBlame blame_hops(const std::vector<MeshPair>& pairs);

}  // namespace diag

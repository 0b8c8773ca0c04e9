// Congestion spreads backward, so many ports wait because of one. This follows the waiting to its end.
#pragma once

#include "model/sample.hpp"

namespace diag {

struct PortLoad {
    const PortId* id;
    const PortFacts* facts;
    double wait = 0;   // ticks a second
    double share = 0;  // of its link's rate, that it sends
};
inline constexpr double full_share = 0.9;  // a share

struct Jam {
    enum class Root : std::uint8_t {
        slow_host,  // it takes less than its link could carry
        full_link,
        unknown,  // a link between switches, behind which nothing waits or is full
    };
    Root kind;
    std::size_t root;                  // the port that sends into it
    std::vector<std::size_t> victims;  // the nearest first
};

// Each port that waits at least `least_wait` is in one jam. Without the routes, a port is taken to wait for the
// nearest root. The numbers are places in `ports`, which lists each port once.
std::vector<Jam> trace_congestion(const std::vector<PortLoad>& ports, double least_wait);

}  // namespace diag

// Cycles in a directed graph.
#pragma once

#include <cstddef>
#include <vector>

namespace diag {

struct Cycles {
    std::vector<bool> touched;     // for each vertex, whether it is on a cycle or on a way from one to another
    std::vector<std::size_t> one;  // the vertices of one cycle in their order, from its lowest. Empty if there is none
};

// `successors` has a list for each vertex.
Cycles find_cycles(const std::vector<std::vector<std::size_t>>& successors);

}  // namespace diag

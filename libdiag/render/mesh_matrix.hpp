// The pairs of a mesh as a matrix, with a row for each source and a column for each target.
#pragma once

#include "model/mesh.hpp"

namespace diag {

struct MeshMatrix {
    std::vector<std::string> labels;                  // of the rows, and of the columns too
    std::vector<std::vector<const MeshPair*>> cells;  // the worst pair between the two, or null
    std::size_t left_out = 0;
};

// If there are more than `most` hosts or ports, it keeps those with the most faults.
MeshMatrix matrix_of(const std::vector<MeshPair>& pairs, bool by_host, std::size_t most);

std::string sign_of(const MeshPair* pair);
inline constexpr std::string_view matrix_legend =
    "A dot is healthy, a number the percentage lost on the way out, < loss on the way back, L late,\nS slow, X "
    "unreachable, and ? untested.\n";

}  // namespace diag

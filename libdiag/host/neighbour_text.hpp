// Reads saved output of "ip neigh".
#pragma once

#include "core/files.hpp"
#include "host/network.hpp"

namespace diag {

inline constexpr std::size_t max_neighbours_size = 64 * mebibyte;

// Lines that do not start with an IP address are passed over. A broken entry is an error with its line.
Result<std::vector<Neighbour>> parse_neighbours(std::string_view content, std::string_view file);

}  // namespace diag

// Reads the text that ibnetdiscover prints, as people save it.
#pragma once

#include <string_view>

#include "core/files.hpp"
#include "fabric/topology.hpp"

namespace diag {

inline constexpr std::size_t max_topology_size = 512 * mebibyte;
inline constexpr std::size_t max_topology_nodes = 200'000;
inline constexpr std::size_t max_topology_ports = 4'000'000;

// Lines that are not part of the format are passed over. A truncated or contradictory file is an error with its line.
Result<Topology> parse_topology_text(std::string_view content, std::string_view file);

}  // namespace diag

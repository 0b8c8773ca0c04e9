// Reads the text that ibnetdiscover prints, as people save it.
#pragma once

#include <string_view>

#include "model/topology.hpp"

namespace diag {

bool is_node_line(std::string_view line);  // it opens a record

// Lines that are not part of the format are passed over. A truncated or contradictory file is an error with its line.
Result<Topology> parse_topology_text(std::string_view content, std::string_view file);

}  // namespace diag

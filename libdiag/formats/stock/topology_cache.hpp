// The stock tools' binary cache. It is read here, not by libibnetdisc, which trusts the file and crashes on a bad one.
#pragma once

#include "model/topology.hpp"

namespace diag {

bool is_topology_cache(std::string_view content);
Result<Topology> parse_topology_cache(std::string_view content, std::string_view file);

// The format has no place for FDR10, which becomes QDR.
std::string to_topology_cache(const Topology& topology);

}  // namespace diag

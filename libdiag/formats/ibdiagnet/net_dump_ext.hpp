// ibdiagnet's .net_dump_ext: a row for each port, with its link and its bit error rates. Whatever is wrong is thrown.
#pragma once

#include "formats/ibdiagnet/sections.hpp"

namespace diag::ibdiagnet {

bool is_net_dump_ext_line(std::string_view line);

Topology topology_of_net_dump_ext(SideFile file);

// For the ends that have none yet.
void add_error_rates(CableReadings& readings, SideFile file, const Topology& topology);

}  // namespace diag::ibdiagnet

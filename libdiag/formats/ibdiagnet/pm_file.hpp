// ibdiagnet's .pm file: one reading of each port's counters. Whatever is wrong is thrown.
#pragma once

#include "formats/ibdiagnet/sections.hpp"

namespace diag::ibdiagnet {

bool is_pm_line(std::string_view line);

CounterReadings counters_of_pm(SideFile file, const Topology& topology);

// The ports that it names. It lists no cable, so each has a gap.
Topology ports_of_pm(SideFile file);

}  // namespace diag::ibdiagnet

// When a diagnosis without a finding is no clean bill of health.
#pragma once

#include "checks/diagnosis.hpp"

namespace diag {

// The snapshot's gaps. If it has none: what was asked for and judged nothing, counters that could not be read, and a
// history that is too short.
std::vector<Problem> unknowns_of(const Snapshot& snapshot, const CheckSettings& settings, const Diagnosis& diagnosis);

// "the history covers 3 hours of the 2 days asked for"
std::string to_string(const HistoryCoverage& history);

}  // namespace diag

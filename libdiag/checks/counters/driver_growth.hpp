// What the checks of local drivers' own counters share.
#pragma once

#include "checks/counters/growth.hpp"

namespace diag::checks {

// What the growth of one counter means.
struct Meaning {
    Severity severity;
    int rank;  // of two that are as severe, the higher says more about the cause
    const char* text;
    Hint next_step;
};
using MeaningOf = std::optional<Meaning> (*)(const Evidence&, const Activity&, const DriverCounter&,
                                             std::uint64_t amount);

// One finding for each port, with all its counters of that kind that have grown, in the words of the worst.
// `facts` has the limit.
void judge_driver_counters(const Evidence& evidence, Report& report, DriverCounter::Kind kind, const Facts& facts,
                           MeaningOf meaning_of);

// Why it is not known how much the port's counters that `is_one` picks have grown.
std::optional<Missing> missing_driver_growth(const WatchedPort& port,
                                             const std::function<bool(std::string_view)>& is_one);

bool is_roce(const PortSample& port);  // a history does not know

}  // namespace diag::checks

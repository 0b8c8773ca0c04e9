// What the checks of Ethernet's flow control share.
#pragma once

#include "checks/counters/driver_growth.hpp"
#include "model/ethernet_counters.hpp"

namespace diag::checks {

inline constexpr std::string_view pause_storms = "eth_pause_storms";

// Runs `judge` on each RoCE port that has a counter that `is_counter` picks: on its live counters, and if they give no
// finding on the history's. `why_not` can name other evidence that the port lacks.
void judge_flow_control(const Evidence& evidence, Report& report,
                        const std::function<bool(std::string_view)>& is_counter,
                        const std::function<std::optional<Finding>(const Activity&)>& judge,
                        const std::function<std::optional<Missing>(const PortSample&)>& why_not = {});

}  // namespace diag::checks

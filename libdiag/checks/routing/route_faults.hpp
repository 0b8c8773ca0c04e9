// What the checks of the forwarding tables share.
#pragma once

#include "checks/check.hpp"

namespace diag::checks {

inline constexpr const char* reroute = "Make the subnet manager route afresh (kill -HUP opensm), and read its log";

// Reports each route as judged or not, and returns the faults that are the tables' own.
std::vector<RouteFault> follow_routes(const SubnetEvidence& fabric, Report& report);

// One finding for each switch at fault; but a destination that many switches fail is the one cause.
Findings route_findings(const SubnetEvidence& fabric, const std::vector<RouteFault>& faults);

// Why the switch's table is not known.
std::optional<Missing> missing_table(const SeenNode& each);

}  // namespace diag::checks

// What the checks of cables' light and bit errors share.
#pragma once

#include "checks/check.hpp"
#include "checks/optics/seen_cables.hpp"

namespace diag::checks {

// The cables that were read. Each end of any other cable of the fabric is reported as not judged.
std::vector<SeenCable> cables_to_judge(const Evidence& evidence, Report& report);

// That check's finding about a cable.
extern const Check cable_light;
std::optional<Finding> weak_light(const SeenCable& cable);

}  // namespace diag::checks

// Every check, by family.
#pragma once

#include "checks/check.hpp"

namespace diag {

using Checks = std::vector<const Check*>;

struct CheckFamily {
    std::string_view name;
    Checks checks;
};
std::span<const CheckFamily> check_families();

Checks all_checks();
// One check, those of a family, or "all", in any letter case. None for any other word.
Checks checks_named(std::string_view word);

// Each once.
std::vector<const Threshold*> all_thresholds();

}  // namespace diag

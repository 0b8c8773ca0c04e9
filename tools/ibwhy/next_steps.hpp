// What to do about each cause.
#pragma once

#include "analysis/why/explanation.hpp"

namespace diag::cli {

std::string next_step_for(const why::Suspect& suspect);
std::string next_step_for(const why::Explanation& explanation);

}  // namespace diag::cli

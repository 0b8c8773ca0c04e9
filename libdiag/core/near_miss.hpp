// What a mistyped name was meant to be.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace diag {

// "; did you mean ...?" with the nearest of `known`, or nothing if none is near.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);

}  // namespace diag

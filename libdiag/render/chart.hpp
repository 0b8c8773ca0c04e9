// Numbers for people: with SI prefixes, and drawn on a terminal.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace diag {

// One bar for each value, scaled to `top`, as lines from the highest down. An unknown value is a blank.
std::vector<std::string> bar_chart(const std::vector<std::optional<double>>& values, double top, unsigned height,
                                   bool utf8);

}  // namespace diag

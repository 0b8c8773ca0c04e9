// Names with consecutive numbers, shortened as in "node01-04 node07".
#pragma once

#include <string>
#include <vector>

namespace diag {

// In order of the text before the number, and then of the number. A name that is given twice is shown twice.
std::vector<std::string> name_runs(const std::vector<std::string>& names);

}  // namespace diag

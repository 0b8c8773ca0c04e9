// What each check finds, for people.
#pragma once

#include <string_view>

namespace diag::cli {

// Empty for a name that is no check.
std::string_view summary_of_check(std::string_view name);

}  // namespace diag::cli

// What each check finds, for people. The text is in checks.txt, which the manual page is made from too.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/tool.hpp"

namespace diag::cli {

struct CheckHelp {
    std::string finds, trigger, causes, remedy;
};

// All empty for a name that is no check.
CheckHelp help_for_check(std::string_view name);

// A check, those of a family, or "all". Throws ThrownError for any other word.
std::vector<std::string_view> checks_named(std::string_view word);

void list_checks(Tool& tool);
void explain_checks(Tool& tool, std::string_view word);

}  // namespace diag::cli

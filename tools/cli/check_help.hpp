// What each check finds, for people.
#pragma once

#include "checks/table.hpp"
#include "cli/tool.hpp"

namespace diag::cli {

// As `checks_named`, but it throws ThrownError for a word that names none.
Checks known_checks(std::string_view word);

// The paragraphs that explain a check, each with its heading. The first has the check's name for one.
std::vector<std::pair<std::string, std::string>> explanation_of(const Check& check);

void list_checks(Tool& tool);
void explain_checks(Tool& tool, std::string_view word);

}  // namespace diag::cli

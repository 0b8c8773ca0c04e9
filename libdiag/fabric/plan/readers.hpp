// The two forms of a plan, for `parse_plan`. Both take text that is normalized, and throw.
#pragma once

#include "fabric/plan/plan.hpp"

namespace diag {

bool is_topo_plan(std::string_view text);
std::vector<PlanRow> rows_of_topo(std::string_view text);
std::vector<PlanRow> rows_of_spreadsheet(std::string_view text, const PlanColumns& named);

// Runs of letters, and runs of digits, in lower case: "IB1/17" gives ib, 1 and 17.
std::vector<std::string> tokens_of(std::string_view text);

}  // namespace diag

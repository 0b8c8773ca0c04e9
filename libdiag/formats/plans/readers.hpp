// The two forms of a plan, for `parse_plan`. They take text that is normalized, and throw.
#pragma once

#include "formats/plans/plan_file.hpp"

namespace diag {

bool is_topo_plan(std::string_view text);
std::vector<PlanRow> rows_of_topo(std::string_view text);
std::vector<PlanRow> rows_of_spreadsheet(const std::vector<CsvRow>& rows, const PlanColumns& named);

}  // namespace diag

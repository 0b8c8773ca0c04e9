// Plans in Excel's .xlsx workbooks.
#pragma once

#include "formats/plans/plan_file.hpp"

namespace diag {

inline bool is_workbook(std::string_view content) { return content.starts_with("PK\x03\x04"); }

// One for each visible sheet that is a plan, under the name FILE[SHEET]. It fails if none is.
Result<std::vector<Plan>> parse_workbook(std::string_view content, const std::string& file,
                                         const PlanColumns& columns = {});

}  // namespace diag

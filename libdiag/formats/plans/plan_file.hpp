// Cabling plans, as integrators send them.
#pragma once

#include <map>

#include "core/csv_reader.hpp"
#include "core/files.hpp"
#include "model/plan.hpp"

namespace diag {

inline constexpr std::size_t max_plan_size = 32 * mebibyte;
inline constexpr SheetLimits plan_limits{.rows = 250'000, .cells = 8'000'000};

// A spreadsheet's columns where their headings do not tell: "from-port" to a heading, or to a letter.
using PlanColumns = std::map<std::string, std::string>;

// From "from=Leaf,from-port=C".
Result<PlanColumns> parse_plan_columns(std::string_view text);

// A spreadsheet, an NDT or ibdiagnet's .topo. It fails with Cause::unsupported for what is none of them.
Result<Plan> parse_plan(std::string_view content, std::string_view file, const PlanColumns& columns = {});

// The same for the cells of a sheet.
Result<Plan> plan_of_sheet(const std::vector<CsvRow>& rows, std::string_view file, const PlanColumns& columns);

}  // namespace diag

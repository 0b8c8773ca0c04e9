// CSV as spreadsheets save it.
#pragma once

#include "core/error.hpp"

namespace diag {

struct CsvRow {
    std::size_t line;
    std::vector<std::string> cells;  // trimmed
};
inline constexpr std::size_t max_csv_columns = 1000;

// Cells end at commas, semicolons or tabs, whichever there are most of. Rows without any text are left out.
Result<std::vector<CsvRow>> parse_csv(std::string_view content);

}  // namespace diag

// CSV as spreadsheets save it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"

namespace diag {

struct CsvRow {
    std::size_t line;
    std::vector<std::string> cells;  // trimmed
};

// How a quote is written inside a quoted cell.
enum class InnerQuotes : std::uint8_t {
    doubled,  // by spreadsheets
    bare,     // by ibdiagnet, so that only a quote at the end of the cell closes it
};

// The comma, the semicolon or the tab, whichever `text` has most of.
char csv_separator(std::string_view text);

// Takes the first row off `text`. Its cells are trimmed, keep their quotes, and point into the text.
Result<void> take_csv_row(std::string_view& text, char separator, InnerQuotes quotes,
                          std::vector<std::string_view>& cells);

struct SheetLimits {
    std::size_t rows = SIZE_MAX, cells = SIZE_MAX;  // of those rows that have any text

    [[nodiscard]] Result<void> admit(std::size_t row_count, std::size_t cell_count) const;
};

// A whole sheet. Rows without any text are left out.
Result<std::vector<CsvRow>> parse_csv(std::string_view content, SheetLimits limits = {});

}  // namespace diag

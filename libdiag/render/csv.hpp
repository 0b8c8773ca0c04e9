#pragma once

#include <string>
#include <vector>

#include "core/value.hpp"

namespace diag {

// One line, with its end. An unknown value is an empty cell, and a list's items are joined by spaces. Text that a
// spreadsheet would run as a formula gets an apostrophe in front.
std::string csv_line(const std::vector<Value>& cells);

// A heading and a line for each record. The columns are the members of `pattern`, which all records share.
std::string to_csv(const std::vector<Record>& records, const Record& pattern);

}  // namespace diag

// The comment with which ibdiagnet ends each of its text files.
#pragma once

#include "core/error.hpp"

namespace diag::ibdiagnet {

bool is_closing_line(std::string_view line);

// It fails for text that begins as those files do, and lacks that line.
Result<void> check_closing_line(std::string_view text, std::string_view file);

}  // namespace diag::ibdiagnet

// Command-line options from a file of name=value lines.
#pragma once

#include "common/command_line.hpp"
#include "core/log.hpp"

namespace diag::cli {

// The options that the file sets, in order. A flag stands alone, or takes yes or no. Throws Failure for a name that
// is not among `options`.
std::vector<std::pair<std::string, std::string>> parse_options_file(std::string_view content, std::string_view file,
                                                                    const Options& options, const Log& log);

}  // namespace diag::cli

// Command-line options from a file of name=value lines.
#pragma once

#include "cli/tool.hpp"

namespace diag::cli {

// The options that the file sets, in order. A flag stands alone, or takes yes or no. Throws ThrownError for a name that
// is not among `options`.
std::vector<std::pair<std::string, std::string>> parse_options_file(std::string_view content, std::string_view file,
                                                                    const Options& options, const Log& log);

// The same for the file of --options, or else for `default_path` if that exists.
std::vector<std::pair<std::string, std::string>> read_options_file(const Tool& tool, const char* default_path,
                                                                   const Options& options,
                                                                   const char* named_by = "options");

}  // namespace diag::cli

// The options that tune the checks, for ibdoctor and for the service.
#pragma once

#include "checks/checks.hpp"
#include "cli/tool.hpp"

namespace diag::cli {

inline constexpr const char* default_checks_path = "/etc/fabric-diags/ibdoctor.conf";

Options check_options();
// Adds the options in the file that `option` names, or else in the default one, below those that `args` has.
void add_checks_file(const Tool& tool, const char* option, CommandLine& args);

CheckChoice choice_of(const CommandLine& args);
Tuning tuning_of(const CommandLine& args);

}  // namespace diag::cli

// The options that tune the checks, for ibdoctor and for the service.
#pragma once

#include "checks/diagnosis.hpp"
#include "cli/tool.hpp"
#include "formats/bundle/bundle.hpp"

namespace diag::cli {

inline constexpr const char* default_checks_path = "/etc/fabric-diags/ibdoctor.conf";

Options threshold_options();
Options check_options();  // with those
// Adds the options in the file that `option` names, or else in the default one, below those that `args` has.
void add_checks_file(const Tool& tool, const char* option, CommandLine& args);

// Throws ThrownError for a bad value.
CheckSettings check_settings(const CommandLine& args);

// The options that decide the findings, but for roles and bit error limits, which the snapshot holds.
BundleSettings settings_for_bundle(const CommandLine& args);
void add_bundled_settings(CommandLine& args, const BundleSettings& settings);  // below those that `args` has

}  // namespace diag::cli

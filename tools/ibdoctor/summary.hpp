// The end of the report: the verdict, and what it rests on.
#pragma once

#include "checks/diagnosis.hpp"
#include "cli/tool.hpp"

namespace diag::cli {

// The verdict and at most three more lines, or with --verbose all that was and was not judged.
void print_summary(Tool& tool, const Snapshot& snapshot, const CheckSettings& settings, const Diagnosis& diagnosis);

}  // namespace diag::cli

// ibstat --roce.
#pragma once

#include "cli/tool.hpp"

namespace diag::cli {

void show_roce(Tool& tool, const std::string& device);  // empty for all

}  // namespace diag::cli

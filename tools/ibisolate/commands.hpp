// What ibisolate does. The operands are those behind the command's name.
#pragma once

#include "cli/tool.hpp"
#include "workflows/isolator.hpp"

namespace diag::cli::ibisolate {

void isolate(Tool& tool);
void restore(Tool& tool);
void forget(Tool& tool);
void list(Tool& tool);
void propose(Tool& tool);

IsolationLimits limits_in(const CommandLine& args);
std::vector<std::string> histories_in(const CommandLine& args);  // those given, or else the default one if it exists
WallTime start_of_history(const CommandLine& args);

}  // namespace diag::cli::ibisolate

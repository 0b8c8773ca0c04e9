// The library's advice, in terms of these tools and their options.
#pragma once

#include "core/error.hpp"

namespace diag::cli {

// The option or the command for it. Null if there is none.
const char* command_for(Advice advice);

Hint in_tool_words(const Hint& hint);
Error in_tool_words(Error error);

}  // namespace diag::cli

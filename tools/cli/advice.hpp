// The library's advice, in terms of these tools and their options.
#pragma once

#include "core/error.hpp"

namespace diag::cli {

Hint in_tool_words(Hint hint);
Error in_tool_words(Error error);

}  // namespace diag::cli

#pragma once

#include <string>

#include "report/value.hpp"

namespace diag {

enum class JsonLayout : std::uint8_t { indented, one_line };

// Pure ASCII, so it is harmless on a terminal, and ends with a newline.
std::string to_json(const Value& value, JsonLayout layout = JsonLayout::indented);

}  // namespace diag

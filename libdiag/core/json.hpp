#pragma once

#include <string>

#include "core/value.hpp"

namespace diag {

enum class JsonLayout : std::uint8_t { indented, one_line };

// Pure ASCII, so it is harmless on a terminal, and ends with a newline.
std::string to_json(const Value& value, JsonLayout layout = JsonLayout::indented);

inline constexpr std::size_t max_json_depth = 32;

// The first value in `text`; whatever follows it is ignored. An error names the line.
Result<Value> parse_json(std::string_view text);

}  // namespace diag

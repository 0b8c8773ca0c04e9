#pragma once

#include <string>

#include "core/value.hpp"

namespace diag {

enum class JsonLayout : std::uint8_t { indented, one_line };

// Pure ASCII, so it is harmless on a terminal, and ends with a newline.
std::string to_json(const Value& value, JsonLayout layout = JsonLayout::indented);

// A list that is too long to hold, whose items are made one by one.
struct LongList {
    std::string name;
    std::size_t size;
    std::function<Value(std::size_t)> item;
};
// The same text as for `first` with that list as its last member, in pieces. `first` must have a known member.
void write_json(const Record& first, const LongList& last, JsonLayout layout,
                const std::function<void(std::string_view)>& sink);

inline constexpr std::size_t max_json_depth = 32;

// The first value in `text`; whatever follows it is ignored. An error names the line.
// Text of very many values that bear hardly any names is refused, since it would take many times its size.
Result<Value> parse_json(std::string_view text);

}  // namespace diag

// Files of key=value lines: ibdiag.conf and its kin.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/files.hpp"

namespace diag {

inline constexpr std::size_t max_settings_size = mebibyte;

struct Setting {
    std::size_t line = 0;
    std::string key;  // in lower case
    std::string value;
    bool has_value = false;  // false for a line without '=', whose whole text is the key

    [[nodiscard]] Error error(std::string_view file, std::string_view problem) const;
};

// Drops blank lines, comments, and the blanks and quotes around keys and values.
std::vector<Setting> parse_settings(std::string_view content);

// true, yes, on or 1; false, no, off or 0.
std::optional<bool> parse_boolean(std::string_view text);

}  // namespace diag

// What launchers, libraries and system logs put in front of a message. All text here is in lower case.
#pragma once

#include <algorithm>

#include "model/job_log.hpp"

namespace diag::logs {

// The views are parts of the text that was read.
struct Writer {
    std::string_view host{};
    std::string_view process{};  // HOST:PID
    std::string_view rank{};     // a launcher's label
    bool is_kernel = false;
    std::optional<seconds> uptime{};  // in the kernel's own log
};

Writer writer_in(std::string_view prefix);

// A date without a year is the latest one before `now`.
std::optional<LogTime> time_in(std::string_view line, WallTime now);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return c >= 'a' && c <= 'z'; }
inline bool is_in_a_name(char c) { return is_digit(c) || is_letter(c) || c == '-' || c == '_' || c == '.'; }

// The start of `text`, for as long as its characters fit.
inline std::string_view leading(std::string_view text, bool (*fits)(char)) {
    return {text.begin(), std::ranges::find_if_not(text, fits)};
}

}  // namespace diag::logs

// Durations and moments, as people type and read them.
#pragma once

#include <string>
#include <string_view>

#include "core/clock.hpp"
#include "core/error.hpp"

namespace diag {

using WallTime = std::chrono::sys_time<milliseconds>;

inline WallTime wall_now() { return std::chrono::time_point_cast<milliseconds>(std::chrono::system_clock::now()); }

// "90", "1.5s", "500ms", "1h30m", "2 days". A bare number is seconds. At most 100 years.
Result<milliseconds> parse_duration(std::string_view text);

// "now", "today", "yesterday", "2h" or "2h ago", "22:00" (the latest one), "2026-12-24", "2026-12-24 22:00:05", with
// "Z" or "+01:00" or else in local time, and "@1798000000".
Result<WallTime> parse_moment(std::string_view text, WallTime now);

std::string to_local_string(WallTime time);      // 2026-12-24 22:00:05
std::string to_iso_string(WallTime time);        // 2026-12-24T21:00:05.000Z
std::string to_rough_string(milliseconds span);  // 3 hours

}  // namespace diag

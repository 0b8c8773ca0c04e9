#pragma once

#include <chrono>

namespace diag {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = Clock::duration;
using std::chrono::milliseconds;
using std::chrono::seconds;

// The timeout that makes poll(2) wait from `now` until `until`, or for a minute if that is sooner.
inline int poll_timeout(Instant now, Instant until) {
    if (until <= now) return 0;
    return static_cast<int>(std::chrono::ceil<milliseconds>(std::min<Duration>(until - now, seconds(60))).count());
}

}  // namespace diag

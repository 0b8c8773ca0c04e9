// From one reading of a counter to the next: how much it grew, and whether that is the whole truth.
#pragma once

#include "counters/catalogue.hpp"

namespace diag {

struct Growth {
    std::uint64_t amount = 0;  // in the counter's named unit
    bool reset = false;        // it dropped: someone cleared it, or the node restarted
    bool saturated = false;

    // Otherwise `amount` is the least that it can have grown.
    [[nodiscard]] bool exact() const { return !reset && !saturated; }
};

// `restarted` says that the counter is known to have begun again, even if it is no lower than it was.
inline Growth growth_between(Reading before, Reading now, bool restarted = false) {
    const bool reset = restarted || now.raw < before.raw;
    const Reading step{reset ? now.raw : now.raw - before.raw, now.width, now.scale};
    // A 64-bit counter at its top is a fault, not centuries of traffic.
    const bool absurd = now.width == 64 && now.saturated();
    return {absurd ? 0 : step.value().value_or(0), reset, now.saturated()};
}

// Whether a driver's counter counts trouble, to judge by its name.
bool counts_trouble(std::string_view driver_name);

// The same for packets that were sent again or came out of order, and for RoCE's congestion signals.
bool counts_retransmissions(std::string_view driver_name);
bool counts_congestion(std::string_view driver_name);

}  // namespace diag

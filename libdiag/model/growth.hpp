// From one reading of a counter to the next: how much it grew, and whether that is the whole truth.
#pragma once

#include "model/counter_catalogue.hpp"
#include "model/driver_counters.hpp"

namespace diag {

struct Growth {
    std::uint64_t amount = 0;  // in the counter's named unit
    bool reset = false;        // it dropped: someone cleared it, or the node restarted
    bool saturated = false;

    // Otherwise `amount` is the least that it can have grown.
    [[nodiscard]] bool exact() const { return !reset && !saturated; }
};

constexpr void describe(auto& field, Type<Growth> /*type*/) {
    field("amount", &Growth::amount);
    field("reset", &Growth::reset);
    field("saturated", &Growth::saturated);
}

// `restarted` says that the counter is known to have begun again, even if it is no lower than it was.
inline Growth growth_between(Reading before, Reading now, bool restarted = false) {
    const bool reset = restarted || now.raw < before.raw;
    const Reading step{reset ? now.raw : now.raw - before.raw, now.width, now.scale};
    // A 64-bit counter at its top is a fault, not centuries of traffic.
    const bool absurd = now.width == 64 && now.saturated();
    return {absurd ? 0 : step.value().value_or(0), reset, now.saturated()};
}

struct DriverGrowth {
    Growth growth;
    std::uint64_t own_amount = 0;  // without the routine counts that it includes
};

// What else is known about the time between two readings of a port.
enum class Interim : std::uint8_t {
    quiet,
    traffic_dropped,  // its driver may have been reloaded, so a lower value is no sign of a wrap
    restarted,
};

// One for each of `now`, and none for a gauge or a new counter. `before` has each one's last value.
std::vector<std::optional<DriverGrowth>> driver_growths(Driver driver,
                                                        const std::vector<std::optional<std::uint64_t>>& before,
                                                        const std::vector<NamedCounter>& now, Interim interim);

}  // namespace diag

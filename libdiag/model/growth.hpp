// From one reading of a counter to the next: how much it grew, and whether that is the whole truth.
#pragma once

#include "model/counter_catalogue.hpp"
#include "model/driver_counters.hpp"

namespace diag {

inline std::uint64_t saturating_sum(std::uint64_t one, std::uint64_t other) {
    return one + std::min(other, UINT64_MAX - one);
}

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

using EarlierValues = std::vector<std::optional<std::uint64_t>>;
using DriverGrowths = std::vector<std::optional<DriverGrowth>>;

// One for each of `now`, and none for a gauge or a new counter. `before` has each one's last value.
DriverGrowths driver_growths(Driver driver, const EarlierValues& before, const std::vector<NamedCounter>& now,
                             Interim interim);

// A bond's Ethernet counters are sums, which jump when a member comes or goes. This replaces the growth of each by that
// of the members that were there both times. `before` has the last value of each of `members`.
void grow_by_member(DriverGrowths& growths, const std::vector<NamedCounter>& sums, const EarlierValues& before,
                    const std::vector<NamedCounter>& members, bool restarted = false);

// The name under which a member's part of a sum is kept.
inline std::string name_at_member(const std::string& member, const std::string& counter) {
    return member + "/" + counter;
}

}  // namespace diag

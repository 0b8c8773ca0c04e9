// What ports did between two samples.
#pragma once

#include <map>

#include "model/growth.hpp"
#include "model/sample.hpp"

namespace diag {

using Growths = std::array<std::optional<Growth>, counter_count>;  // by Counter

Growths growths_between(const CounterSet& before, const CounterSet& now);

struct Activity {
    PortSample port{};   // as it is now
    double seconds = 0;  // 0 if it was not read both times
    Growths growth{};
    std::vector<NamedCounter> driver_growth{};  // only those that grew
    bool from_history = false;
    std::uint64_t times_down = 0;  // how often a collector saw its link down, and then up again
    double slack_seconds = 0;      // how much longer than `seconds` it may have been, if the readings were not timed

    [[nodiscard]] std::uint64_t grown(Counter counter) const {
        return growth.at(static_cast<std::size_t>(counter)).value_or(Growth{}).amount;
    }
    // None if the counter is absent, was reset, or is saturated.
    [[nodiscard]] std::optional<double> per_second(Counter counter) const;
    // The growth of the driver's counters that `counts` picks. None if it has no such counter.
    [[nodiscard]] std::optional<std::uint64_t> driver_sum(bool (*counts)(std::string_view)) const;

    // To the counter of that name, or else to the driver's.
    void add_growth(const std::string& name, std::uint64_t amount);
};

constexpr void describe(auto& field, Type<Activity> /*type*/) {
    field("port", &Activity::port);
    field("seconds", &Activity::seconds);
    field("growth", &Activity::growth);
    field("driver_growth", &Activity::driver_growth);
    field("from_history", &Activity::from_history);
    field("times_down", &Activity::times_down);
    field("slack_seconds", &Activity::slack_seconds);
}

// What a later sample needs of an earlier one, in the order of the ports' IDs.
struct EarlierReading {
    PortId id;
    CounterSet counters;
    std::vector<NamedCounter> driver;
    milliseconds since_boot;
    std::vector<NamedCounter> of_members{};
};
using EarlierReadings = std::vector<EarlierReading>;
EarlierReadings readings_of(const Sample& sample);

// One for each port of `now`, with room for `more`: a large fabric's are too many to copy.
std::vector<Activity> activity_between(const EarlierReadings& before, const Sample& now, std::size_t more = 0);

// The packets that a local port's network device has dropped, as a driver's counter.
inline constexpr std::string_view netdev_drops = "netdev_dropped";

}  // namespace diag

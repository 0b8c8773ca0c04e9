#include "model/activity.hpp"

#include <algorithm>

namespace diag {
namespace {

void compare(const EarlierReading& before, Activity& activity) {
    const PortSample& now = activity.port;
    activity.growth = growths_between(before.counters, now.counters);
    const auto values_in = [](const std::vector<NamedCounter>& earlier, const std::vector<NamedCounter>& counters) {
        EarlierValues values;
        for (const NamedCounter& counter : counters) values.push_back(value_in(earlier, counter.name));
        return values;
    };

    const bool dropped = activity.growth[static_cast<std::size_t>(Counter::xmit_data)].value_or(Growth{}).reset;
    auto growths = driver_growths(now.driver_type, values_in(before.driver, now.driver), now.driver,
                                  dropped ? Interim::traffic_dropped : Interim::quiet);
    grow_by_member(growths, now.driver, values_in(before.of_members, now.of_members), now.of_members);

    for (std::size_t at = 0; at < growths.size(); ++at) {
        if (growths[at] && growths[at]->own_amount != 0 && !counter_for_driver_name(now.driver[at].name))
            activity.driver_growth.push_back({now.driver[at].name, growths[at]->own_amount});
    }
}

}  // namespace

Growths growths_between(const CounterSet& before, const CounterSet& now) {
    Growths growths;
    for (const CounterSpec& spec : all_counters()) {
        const auto was = before[spec.id];
        const auto is = now[spec.id];
        if (was && is && was->width == is->width)
            growths.at(static_cast<std::size_t>(spec.id)) = growth_between(*was, *is);
    }
    return growths;
}

std::optional<double> Activity::per_second(Counter counter) const {
    const std::optional<Growth>& found = growth.at(static_cast<std::size_t>(counter));
    return found && found->exact() && seconds > 0 ? std::optional(static_cast<double>(found->amount) / seconds)
                                                  : std::nullopt;
}

std::optional<std::uint64_t> Activity::driver_sum(bool (*counts)(std::string_view)) const {
    if (std::ranges::none_of(port.driver, counts, &NamedCounter::name)) return std::nullopt;
    std::uint64_t sum = 0;
    for (const auto& [name, amount] : driver_growth) sum += counts(name) ? amount : 0;
    return sum;
}

void Activity::add_growth(const std::string& name, std::uint64_t amount) {
    if (const auto counter = find_counter(name)) {
        growth.at(static_cast<std::size_t>(*counter)) = Growth{saturating_sum(grown(*counter), amount)};
        return;
    }

    const auto known = std::ranges::find(driver_growth, name, &NamedCounter::name);
    if (known != driver_growth.end()) {
        known->value = saturating_sum(known->value, amount);
    } else if (amount != 0) {
        driver_growth.push_back({name, amount});
    }
}

EarlierReadings readings_of(const Sample& sample) {
    EarlierReadings readings;
    readings.reserve(sample.ports.size());
    for (const PortSample& port : sample.ports) {
        if (port.outcome == PortSample::Outcome::read)
            readings.push_back(
                {port.id, port.counters, port.driver, port.since_boot.value_or(sample.since_boot), port.of_members});
    }

    std::ranges::sort(readings, {}, &EarlierReading::id);
    return readings;
}

std::vector<Activity> activity_between(const EarlierReadings& before, const Sample& now, std::size_t more) {
    std::vector<Activity> all;
    all.reserve(now.ports.size() + more);
    for (const PortSample& port : now.ports) {
        Activity& activity = all.emplace_back(Activity{port});
        const auto earlier = std::ranges::lower_bound(before, port.id, {}, &EarlierReading::id);
        if (earlier == before.end() || earlier->id != port.id || port.outcome != PortSample::Outcome::read) continue;

        activity.seconds = std::max(std::chrono::duration<double>(now.since_boot - earlier->since_boot).count(), 0.001);
        compare(*earlier, activity);
    }
    return all;
}

}  // namespace diag

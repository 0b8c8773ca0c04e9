#include "counters/activity.hpp"

#include <fmt/core.h>

#include "core/json.hpp"

namespace diag {
namespace {

constexpr std::string_view baseline_format = "fabric-diags baseline 1";

std::string key_of(const PortId& id) {
    return fmt::format("{}/{}", id.is_local() ? id.device : to_string(id.guid), id.number);
}

void compare(const PortSample& before, Activity& activity) {
    const PortSample& now = activity.port;
    for (const CounterSpec& spec : all_counters()) {
        const auto was = before.counters[spec.id];
        const auto is = now.counters[spec.id];
        if (was && is && was->width == is->width)
            activity.growth.at(static_cast<std::size_t>(spec.id)) = growth_between(*was, *is);
    }
    for (const auto& [name, value] : now.driver) {
        const auto was = std::ranges::find(before.driver, name, &NamedCounter::name);
        const std::uint64_t amount = was == before.driver.end() ? 0 : growth_between({was->value}, {value}).amount;
        if (amount != 0 && !counter_for_driver_name(name)) activity.driver_growth.push_back({name, amount});
    }
}

}  // namespace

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

std::vector<Activity> activity_between(const Sample& before, const Sample& now) {
    std::map<PortId, const PortSample*> earlier;
    for (const PortSample& port : before.ports) {
        if (port.outcome == PortSample::Outcome::read) earlier.emplace(port.id, &port);
    }
    std::vector<Activity> all;
    all.reserve(now.ports.size());
    for (const PortSample& port : now.ports) {
        Activity& activity = all.emplace_back(Activity{port});
        const auto found = earlier.find(port.id);
        if (found == earlier.end() || port.outcome != PortSample::Outcome::read) continue;
        activity.seconds = std::max(std::chrono::duration<double>(now.since_boot - before.since_boot).count(), 0.001);
        compare(*found->second, activity);
    }
    return all;
}

std::string to_baseline(const Sample& sample) {
    Record ports;
    for (const PortSample& port : sample.ports) {
        Record values;
        for (const CounterSpec& spec : all_counters()) {
            if (const auto reading = port.counters[spec.id]) values.push_back({std::string(spec.name), reading->raw});
        }
        for (const auto& [name, value] : port.driver) values.push_back({"driver " + name, value});
        if (port.outcome == PortSample::Outcome::read) ports.push_back({key_of(port.id), std::move(values)});
    }
    return to_json(Record{{"format", baseline_format},
                          {"boot_id", sample.boot_id},
                          {"since_boot_ms", sample.since_boot.count()},
                          {"ports", std::move(ports)}});
}

Result<std::optional<Sample>> parse_baseline(std::string_view content, const Sample& now) {
    const auto document = parse_json(content);
    const auto member = [&]<class T>(const Value* object, std::string_view name, const T& /*type*/) {
        const Value* value = object == nullptr ? nullptr : object->find(name);
        return value == nullptr || value->as<T>() == nullptr ? std::nullopt : std::optional(*value->as<T>());
    };
    const Value* top = document ? &*document : nullptr;
    const auto since_boot = member(top, "since_boot_ms", std::uint64_t{});
    if (member(top, "format", std::string()) != baseline_format || !since_boot || top->find("ports") == nullptr)
        return Error{Cause::bad_input, "it is no state file that this version knows, and was left untouched"};
    if (member(top, "boot_id", std::string()) != now.boot_id || std::cmp_greater(*since_boot, now.since_boot.count()))
        return std::optional<Sample>();

    Sample before{.since_boot = milliseconds(*since_boot)};
    for (const PortSample& port : now.ports) {
        const Value* values = top->find("ports")->find(key_of(port.id));
        if (values == nullptr) continue;
        PortSample& old = before.ports.emplace_back(PortSample{.id = port.id, .outcome = PortSample::Outcome::read});
        for (const CounterSpec& spec : all_counters()) {
            const auto reading = port.counters[spec.id];
            const auto raw = member(values, spec.name, std::uint64_t{});
            if (reading && raw) old.counters.set(spec.id, {*raw, reading->width, reading->scale});
        }
        for (const NamedCounter& counter : port.driver) {
            if (const auto value = member(values, "driver " + counter.name, std::uint64_t{}))
                old.driver.push_back({counter.name, *value});
        }
    }
    return std::optional(std::move(before));
}

}  // namespace diag

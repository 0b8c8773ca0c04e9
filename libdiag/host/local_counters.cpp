#include "host/local_counters.hpp"
#include "host/pci.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace diag {
namespace {

std::vector<NamedCounter> counters_in(const Directory& directory) {
    std::vector<NamedCounter> counters;
    for (std::string& name : directory.names()) {
        if (name == "lifespan") continue;  // the driver's cache period
        if (const auto value = directory.number(name)) counters.push_back({std::move(name), *value});
    }
    return counters;
}

// The kernel does not say how wide a counter is. It takes errors from the narrow attribute, and traffic from the wide
// one if the agent has that; a value past the narrow top settles it.
std::uint8_t width_in_sysfs(const CounterSpec& spec, std::uint64_t value, bool has_wide_traffic) {
    const bool wide =
        spec.narrow.width == 0 || value > all_ones(spec.narrow.width) || (spec.counts_traffic() && has_wide_traffic);
    return static_cast<std::uint8_t>(wide ? 64 : spec.narrow.width);
}

LocalCounters read_port_counters(const Directory& device, const LocalPort& which) {
    const Directory port = device / fmt::format("ports/{}", which.number);
    LocalCounters local;
    local.driver = counters_in(port / "hw_counters");
    // Some drivers count for the device, which is the port's count if there is only one.
    if (local.driver.empty() && (device / "ports").names().size() == 1)
        local.driver = counters_in(device / "hw_counters");

    CounterSet from_driver;
    for (const auto& [name, value] : local.driver) {
        if (const auto counter = counter_for_driver_name(name))
            from_driver.set(*counter, {from_driver[*counter].value_or(Reading{}).raw + value});
    }
    if (!local.driver.empty()) local.driver_type = driver_of(uevent_value(device / "device", "DRIVER"), local.driver);

    const std::vector<NamedCounter> files = counters_in(port / "counters");
    const bool has_wide_traffic =
        std::ranges::any_of(files, [](const auto& file) { return file.name.starts_with("unicast_"); });
    for (const NamedCounter& file : files) {
        const auto spec = std::ranges::find(all_counters(), file.name, &CounterSpec::sysfs_name);
        if (spec != all_counters().end()) {
            const std::uint8_t scale = spec->unit == Unit::data ? 4 : 1;
            local.standard.set(spec->id, {file.value, width_in_sysfs(*spec, file.value, has_wide_traffic), scale});
        } else if (std::ranges::find(local.driver, file.name, &NamedCounter::name) == local.driver.end()) {
            local.driver.push_back(file);
        }
    }

    if (!local.standard.empty()) {
        local.source = LocalCounters::Source::counters;
    } else if (!local.driver.empty()) {
        local.source = LocalCounters::Source::hw_counters;
        local.standard = from_driver;
    }
    return local;
}

}  // namespace

std::string_view name_of(LocalCounters::Source source) {
    return std::array<std::string_view, 4>{"", "counters", "hw_counters", "ethtool"}.at(
        static_cast<std::size_t>(source));
}

std::vector<Result<LocalCounters>> read_local_counters(Sysfs& sysfs, const std::vector<LocalPort>& ports) {
    return read_for_each(sysfs, ports, read_port_counters);
}

Result<LocalCounters> read_local_counters(Sysfs& sysfs, const LocalPort& port) {
    return std::move(read_local_counters(sysfs, std::vector{port}).front());
}

}  // namespace diag

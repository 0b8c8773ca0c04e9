#include "diag/ports.hpp"

#include "counters/sysfs_source.hpp"
#include "host/port_choice.hpp"

namespace diag {
inline namespace v1 {
namespace {

template <class T>
T value_or_exception(Result<T> result) {
    if (!result) throw Exception(result.error().text());
    return std::move(*result);
}

}  // namespace

std::vector<RdmaPort> list_ports(const std::string& sysfs_root) {
    Sysfs sysfs({.root = sysfs_root});
    std::vector<RdmaPort> ports;
    if (!device_names(sysfs)) return ports;
    for (const LocalPort& port : value_or_exception(read_inventory(sysfs)).data_ports()) {
        RdmaPort& entry = ports.emplace_back();
        entry.device = port.device;
        entry.number = port.number;
        entry.technology = name_of(port.technology);
        entry.active = port.state >= PortState::active;
        if (port.guid()) entry.guid = port.guid().value;
        if (const auto lid = port.usable_lid()) entry.lid = lid->value;
    }
    return ports;
}

std::vector<PortCounter> read_counters(const std::string& device, unsigned port, const std::string& sysfs_root) {
    if (port > max_port_number) throw Exception(device + " has no port " + std::to_string(port));
    Sysfs sysfs({.root = sysfs_root});
    const LocalPort chosen =
        value_or_exception(choose_port(sysfs, {device, static_cast<PortNumber>(port)}, Purpose::local));
    const LocalCounters local = value_or_exception(read_local_counters(sysfs, chosen));
    std::vector<PortCounter> counters;
    for (const CounterSpec& spec : all_counters()) {
        const auto reading = local.standard[spec.id];
        if (reading)
            counters.push_back({std::string(spec.name), reading->value().value_or(UINT64_MAX),
                                reading->saturated() || !reading->value(), false});
    }
    for (const auto& [name, value] : local.driver) counters.push_back({name, value, false, true});
    return counters;
}

}  // namespace v1
}  // namespace diag

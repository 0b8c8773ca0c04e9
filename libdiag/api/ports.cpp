#include "diag/ports.hpp"

#include "counters/sysfs_source.hpp"
#include "host/port_choice.hpp"

namespace diag {
inline namespace v1 {

std::vector<RdmaPort> list_ports(const std::string& sysfs_root) {
    Sysfs sysfs({.root = sysfs_root});
    std::vector<RdmaPort> ports;
    if (!device_names(sysfs)) return ports;
    for (const LocalPort& port : read_inventory(sysfs).or_throw().data_ports()) {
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
    if (port > max_port_number) fail({Cause::not_found, device + " has no port " + std::to_string(port)});
    Sysfs sysfs({.root = sysfs_root});
    const LocalPort chosen = choose_port(sysfs, {device, static_cast<PortNumber>(port)}, Purpose::local).or_throw();
    const LocalCounters local = read_local_counters(sysfs, chosen).or_throw();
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

#include "diag/ports.hpp"

#include "api/state.hpp"

namespace diag {

PortNumber api::port_number(unsigned number) {
    if (number > max_port_number) fail({Cause::not_found, "no device has a port " + std::to_string(number)});
    return static_cast<PortNumber>(number);
}

RdmaPort api::port_of(const LocalPort& port) {
    RdmaPort entry{port.device, port.number, std::string(name_of(port.technology)), port.state >= PortState::active,
                   {},          {}};
    if (port.guid()) entry.guid = port.guid().value;
    if (const auto lid = port.usable_lid()) entry.lid = lid->value;
    return entry;
}

std::vector<PortCounter> api::counters_of(const CounterSet& standard, const std::vector<NamedCounter>& driver) {
    std::vector<PortCounter> counters;
    for (const CounterSpec& spec : all_counters()) {
        if (const auto reading = standard[spec.id])
            counters.push_back({std::string(spec.name), reading->value().value_or(UINT64_MAX),
                                reading->saturated() || !reading->value(), false});
    }
    for (const auto& [name, value] : driver) counters.push_back({name, value, false, true});
    return counters;
}

std::vector<RdmaPort> v1::list_ports(const std::string& sysfs_root) {
    Sysfs sysfs({.root = sysfs_root});
    std::vector<RdmaPort> ports;
    if (!device_names(sysfs)) return ports;
    for (const LocalPort& port : read_inventory(sysfs).or_throw().data_ports()) ports.push_back(api::port_of(port));
    return ports;
}

std::vector<PortCounter> v1::read_counters(const std::string& device, unsigned port, const std::string& sysfs_root) {
    Sysfs sysfs({.root = sysfs_root});
    const LocalPort chosen = choose_port(sysfs, {device, api::port_number(port)}, Purpose::local).or_throw();
    const LocalCounters local = read_local_counters(sysfs, chosen).or_throw();
    return api::counters_of(local.standard, local.driver);
}

}  // namespace diag

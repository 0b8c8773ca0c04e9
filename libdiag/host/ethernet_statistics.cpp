#include "host/ethernet_statistics.hpp"

#include "host/bond.hpp"
#include "host/ethernet.hpp"
#include "host/machine.hpp"
#include "model/ethernet_counters.hpp"
#include "model/growth.hpp"

namespace diag {
namespace {

void add_device(EthernetCounters& counters, Statistics statistics, const Directory& net, const std::string& name,
                bool is_member) {
    counters.has_statistics = counters.has_statistics || !statistics.empty();
    if (const auto downs = (net / name).number("carrier_down_count"))
        statistics.emplace_back("carrier_down_count", *downs);
    add_ethernet_counters(statistics, counters.sums);

    if (!is_member) {
        counters.traffic = traffic_in(statistics);
        return;
    }

    std::vector<NamedCounter> own;
    add_ethernet_counters(statistics, own);
    for (const auto& [counter, value] : own) counters.of_members.push_back({name_at_member(name, counter), value});
}

}  // namespace

void EthernetCounters::add_to(CounterSet& standard, std::vector<NamedCounter>& driver) const {
    // Alone, the losses of carrier would make a port without error counters look monitored.
    if (!has_statistics && standard.empty() && driver.empty()) return;

    driver.insert(driver.end(), sums.begin(), sums.end());
    CounterSet all = traffic;
    all.overlay(standard);
    standard = all;
}

std::vector<Result<EthernetCounters>> read_ethernet_counters(const Sysfs& sysfs,
                                                             const std::vector<std::string>& netdevs) {
    const Directory net = sysfs.class_directory("net");
    std::vector<std::string> physical;
    std::vector<std::size_t> owners;
    for (std::size_t at = 0; at < netdevs.size(); ++at) {
        std::ranges::move(lowest_devices(net, netdevs[at]), std::back_inserter(physical));
        owners.resize(physical.size(), at);
    }

    const auto devices = EthernetDevice::record(
        sysfs, physical, [](const EthernetDevice& device) { static_cast<void>(device.statistics()); });
    std::vector<Result<EthernetCounters>> all(netdevs.size(), EthernetCounters());
    for (std::size_t at = 0; at < devices.size(); ++at) {
        const std::string& owner = netdevs[owners[at]];
        Result<EthernetCounters>& counters = all[owners[at]];
        if (!devices[at]) counters = devices[at].error();
        if (counters)
            add_device(*counters, devices[at]->statistics(), net, physical[at],
                       physical[at] != owner && bond_of(net, owner));
    }
    return all;
}

Result<LocalCounters> read_counters_with_ethernet(Sysfs& sysfs, const LocalPort& port) {
    auto counters = read_local_counters(sysfs, port);
    if (!counters || port.technology != Technology::roce) return counters;

    const std::vector<std::string> netdevs = find_netdevs(sysfs, {port})[0];
    if (netdevs.empty()) return counters;
    if (const auto ethernet = read_ethernet_counters(sysfs, {netdevs[0]})[0])
        ethernet->add_to(counters->standard, counters->driver);

    if (counters->source == LocalCounters::Source::none && !(counters->standard.empty() && counters->driver.empty()))
        counters->source = LocalCounters::Source::ethtool;
    return counters;
}

}  // namespace diag

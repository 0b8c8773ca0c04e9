// The counters of the Ethernet devices under RoCE ports, under their common names.
#pragma once

#include "host/local_counters.hpp"

namespace diag {

struct EthernetCounters {
    std::vector<NamedCounter> sums{};        // of a bond's members
    std::vector<NamedCounter> of_members{};  // of a bond, each under its `name_at_member`
    CounterSet traffic{};                    // for a driver that keeps none for RDMA
    bool has_statistics = false;             // otherwise there is only what any network device counts

    // Adds them to what the port's RDMA driver counts.
    void add_to(CounterSet& standard, std::vector<NamedCounter>& driver) const;
};

// One for each network device. A bond fails as a whole, since a part of its sums would look like a reset.
std::vector<Result<EthernetCounters>> read_ethernet_counters(const Sysfs& sysfs,
                                                             const std::vector<std::string>& netdevs);

// All of one port's counters: on RoCE also those of Ethernet, if they can be read.
Result<LocalCounters> read_counters_with_ethernet(Sysfs& sysfs, const LocalPort& port);

}  // namespace diag

// Facts about this machine that are not about one RDMA port.
#pragma once

#include <string>
#include <vector>

#include "core/clock.hpp"
#include "core/host_name.hpp"
#include "host/inventory.hpp"
#include "host/pci.hpp"

namespace diag {

std::string boot_id();      // changes with each boot; empty if unknown
milliseconds since_boot();  // never steps, and counts suspension

// For each port, the network devices on it: the plain one first, then VLANs and IPoIB children.
std::vector<std::vector<std::string>> find_netdevs(Sysfs& sysfs, const std::vector<LocalPort>& ports);

// A network device's speed in Gb/s, which for a bond is that of all its members. None without a link.
std::optional<double> speed_of(const Directory& netdev);
// Many kernels give every RoCE port above 40 Gb/s as 100, and old hns as 10. This puts a known speed in its place.
void use_speed(LocalPort& port, std::optional<double> gbps);

// What this process may lock, in bytes. None if there is no limit.
std::optional<std::uint64_t> locked_memory_limit();

}  // namespace diag

// Asks the kernel about the Ethernet device under a RoCE port.
#pragma once

#include "core/archive.hpp"
#include "host/network.hpp"
#include "host/sysfs.hpp"

namespace diag {

using Statistics = std::vector<std::pair<std::string, std::uint64_t>>;

// The questions about one network device. They can wait for a stuck driver, so they are asked on a thread.
class EthernetDevice {
public:
    explicit EthernetDevice(Directory answers) : answers_(std::move(answers)) {}

    [[nodiscard]] EthernetSettings settings() const;
    [[nodiscard]] std::vector<HealthReporter> health() const;  // of a live device. A saved one has them in its settings
    [[nodiscard]] IpSettings ip() const;
    [[nodiscard]] Statistics statistics() const;                   // under the driver's names
    [[nodiscard]] std::optional<LldpNeighbour> neighbour() const;  // that lldpd knows
    // Half of a page of its module's memory, which needs CAP_NET_ADMIN. Without a page, the lower half.
    [[nodiscard]] std::vector<std::uint8_t> module_memory(std::optional<unsigned> page) const;

    // Runs `reader` for each device, side by side, and returns what replays the answers. Another machine's tree has
    // them as files in ethernet/NETDEV, which docs/formats.md describes. A reader that is stuck fails only those that
    // name the same `lock`.
    static std::vector<Result<EthernetDevice>> record(const Sysfs& sysfs, const std::vector<std::string>& netdevs,
                                                      const std::function<void(const EthernetDevice&)>& reader,
                                                      const std::string& lock = "");

private:
    Directory answers_;
};

// The physical devices under a VLAN or a bond, or else itself. `net` is class/net.
std::vector<std::string> lowest_devices(const Directory& net, const std::string& netdev);
// As "ethtool -S" prints them.
Statistics parse_statistics(std::string_view text);

}  // namespace diag

// What the kernel knows of the Ethernet device under a RoCE port. Whatever it does not tell is absent.
#pragma once

#include "core/archive.hpp"
#include "host/network.hpp"
#include "host/sysfs.hpp"

namespace diag {

struct DscpEntry {
    unsigned dscp = 0, priority = 0;
    bool operator==(const DscpEntry&) const = default;
};

struct HealthReporter {
    std::string name{};
    bool in_error = false;
    std::uint64_t errors = 0;
};

struct EthernetSettings {
    std::optional<unsigned> pfc{};      // a bit for each lossless priority
    std::optional<bool> trusts_dscp{};  // or else the VLAN tag's priority
    std::vector<DscpEntry> dscp{};
    std::optional<bool> global_pause{};
    std::optional<std::string> fec{}, down_reason{};
    std::vector<HealthReporter> health{};
};

// How IP treats the first address of a network device that is not link-local.
struct IpSettings {
    std::optional<IpAddress> address{};
    unsigned prefix_bits = 0;       // of its IPv6 or mapped form
    std::string reply_leaves_by{};  // to a neighbour in that subnet
    std::optional<unsigned> arp_ignore{}, arp_filter{}, rp_filter{};
};

struct LldpNeighbour {
    std::string name{}, port{}, description{}, address{};
    std::optional<std::uint64_t> max_frame{};
};

using Statistics = std::vector<std::pair<std::string, std::uint64_t>>;

// The questions about one network device. They can wait for a stuck driver, so they are asked in isolation.
class EthernetDevice {
public:
    explicit EthernetDevice(Directory answers) : answers_(std::move(answers)) {}

    [[nodiscard]] EthernetSettings settings() const;
    [[nodiscard]] IpSettings ip() const;
    [[nodiscard]] Statistics statistics() const;                   // under the driver's names
    [[nodiscard]] std::optional<LldpNeighbour> neighbour() const;  // that lldpd knows
    // Half of a page of its module's memory, which needs CAP_NET_ADMIN. Without a page, the lower half.
    [[nodiscard]] std::vector<std::uint8_t> module_memory(std::optional<unsigned> page) const;

    // Runs `reader` for each device, side by side, and returns what replays the answers. Another machine's tree has
    // them as files in ethernet/NETDEV, which docs/formats.md describes.
    static std::vector<Result<EthernetDevice>> record(const Sysfs& sysfs, const std::vector<std::string>& netdevs,
                                                      const std::function<void(const EthernetDevice&)>& reader);

private:
    Directory answers_;
};

// The physical devices under a VLAN or a bond, or else itself. `net` is class/net.
std::vector<std::string> lowest_devices(const Directory& net, const std::string& netdev);
std::string mask_text(unsigned mask);  // "off", or "on for priority 3, 5"
// As "ethtool -S" prints them.
Statistics parse_statistics(std::string_view text);

void describe(auto& field, Is<DscpEntry> auto& entry) {
    field("dscp", entry.dscp);
    field("priority", entry.priority);
}

void describe(auto& field, Is<HealthReporter> auto& reporter) {
    field("name", reporter.name);
    field("in_error", reporter.in_error);
    field("errors", reporter.errors);
}

void describe(auto& field, Is<EthernetSettings> auto& settings) {
    field("pfc_mask", settings.pfc);
    field("trusts_dscp", settings.trusts_dscp);
    field("dscp", settings.dscp);
    field("global_pause", settings.global_pause);
    field("fec", settings.fec);
    field("down_reason", settings.down_reason);
    field("health", settings.health);
}

void describe(auto& field, Is<IpSettings> auto& ip) {
    field("address", ip.address);
    field("prefix_bits", ip.prefix_bits);
    field("reply_leaves_by", ip.reply_leaves_by);
    field("arp_ignore", ip.arp_ignore);
    field("arp_filter", ip.arp_filter);
    field("rp_filter", ip.rp_filter);
}

void describe(auto& field, Is<LldpNeighbour> auto& neighbour) {
    field("name", neighbour.name);
    field("port", neighbour.port);
    field("description", neighbour.description);
    field("address", neighbour.address);
    field("max_frame_bytes", neighbour.max_frame);
}

}  // namespace diag

// An adapter's place on PCI Express.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/sysfs.hpp"

namespace diag {

// One end of a link.
struct PciLink {
    std::string address{};
    double speed = 0, top_speed = 0;  // in GT/s
    unsigned lanes = 0, top_lanes = 0;
    std::uint64_t corrected = 0, nonfatal = 0, fatal = 0;  // errors since the boot

    [[nodiscard]] bool known() const { return speed > 0 && lanes > 0 && lanes <= 32 && top_lanes <= 32; }
};

std::string uevent_value(const Directory& function, std::string_view key);  // empty if it has none

// These take an RDMA device's directory.
std::string pci_address_in(const Directory& device);  // empty if it is not on PCI
// The function itself, and then each bridge up to the root. Each two in turn are the ends of one link.
std::vector<PciLink> pci_path_in(const Directory& device);

// An address without its function, which all ports of a card share.
inline std::string slot_of(const std::string& address) { return address.substr(0, address.rfind('.')); }

}  // namespace diag

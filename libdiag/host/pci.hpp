// An adapter's place on PCI Express.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/sysfs.hpp"
#include "model/local_host.hpp"

namespace diag {

std::string uevent_value(const Directory& function, std::string_view key);  // empty if it has none

// These take an RDMA device's directory.
std::string pci_address_in(const Directory& device);  // empty if it is not on PCI
// The function itself, and then each bridge up to the root. Each two in turn are the ends of one link.
std::vector<PciLink> pci_path_in(const Directory& device);

}  // namespace diag

// Bonded network devices.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/sysfs.hpp"
#include "model/local_host.hpp"

namespace diag {

// The bond that `netdev` is, is a VLAN on, or is a member of. `net` is class/net.
std::optional<Bond> bond_of(const Directory& net, const std::string& netdev);

}  // namespace diag

// Bonded network devices.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/sysfs.hpp"

namespace diag {

struct BondMember {
    std::string name{};
    bool down = false;
    bool left_out = false;  // it has a link, but LACP has not put it into the group that carries the traffic
};

struct Bond {
    std::string name{};
    std::vector<BondMember> members{};
};

// The bond that `netdev` is, is a VLAN on, or is a member of. `net` is class/net.
std::optional<Bond> bond_of(const Directory& net, const std::string& netdev);

}  // namespace diag

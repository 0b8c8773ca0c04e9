// What each of a host's ports is there for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.hpp"

namespace diag {

std::optional<PortRole> parse_port_role(std::string_view name);

// What the administrator says. The last rule that fits a port counts.
struct RoleRule {
    std::string pattern;  // a shell pattern for a device, DEVICE/PORT, or a network device
    PortRole role;
};

std::optional<PortRole> given_role(const HostPort& each, const std::vector<RoleRule>& rules);

// One for each port. `rails` is how many there should be, if that is known.
std::vector<PortRole> roles_of(const HostSnapshot& host, std::optional<std::uint64_t> rails,
                               const std::vector<RoleRule>& rules);

}  // namespace diag

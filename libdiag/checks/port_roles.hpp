// What each of a host's ports is there for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collect/snapshot.hpp"

namespace diag {

enum class PortRole : std::uint8_t {
    rail,       // it carries the jobs' traffic
    auxiliary,  // front end or storage
    unused,
    disabled,
    management,
    virtual_function,
    representor,
};
std::string_view name_of(PortRole role);
std::optional<PortRole> parse_port_role(std::string_view name);

// What the administrator says. The last rule that fits a port counts.
struct RoleRule {
    std::string pattern;  // a shell pattern for a device, DEVICE/PORT, or a network device
    PortRole role;
};

// One for each port. `rails` is how many there should be, if that is known.
std::vector<PortRole> roles_of(const HostSnapshot& host, std::optional<std::uint64_t> rails,
                               const std::vector<RoleRule>& rules);

}  // namespace diag

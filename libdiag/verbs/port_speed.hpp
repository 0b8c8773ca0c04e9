// The bandwidth that a port really has. Behind a bond, or on a virtual function, it can differ from the link's rate.
#pragma once

#include <map>

#include "host/inventory.hpp"

namespace diag {

struct EffectiveSpeeds {
    std::map<std::pair<std::string, PortNumber>, double> gbps;  // by device and port
    std::vector<Error> errors;                                  // one for each device whose driver is stuck

    [[nodiscard]] std::optional<double> of(const LocalPort& port) const;
};

// A port is left out unless libibverbs, the kernel and the driver are all new enough to tell.
EffectiveSpeeds read_effective_speeds(const Sysfs& sysfs, const std::vector<LocalDevice>& devices);

}  // namespace diag

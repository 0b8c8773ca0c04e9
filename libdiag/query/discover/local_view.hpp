// This machine's ports as a topology without cables, for where there is no subnet to discover.
#pragma once

#include "host/port_choice.hpp"
#include "model/topology.hpp"

namespace diag {

struct LocalView {
    Topology topology;  // one node for each device, in order of name
    std::vector<LocalPort> ports;
    std::vector<PortRef> places;  // of `ports`
    std::vector<Error> errors;
};

Result<LocalView> view_local_ports(Sysfs& sysfs, const PortSelector& selector);

}  // namespace diag

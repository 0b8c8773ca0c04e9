// What the checks need to know of this host.
#pragma once

#include "host/port_choice.hpp"
#include "model/snapshot.hpp"

namespace diag {

// A host without RDMA devices has no ports; only a device that was asked for by name must exist.
Result<HostSnapshot> survey_host(Sysfs& sysfs, const PortSelector& selector);

}  // namespace diag

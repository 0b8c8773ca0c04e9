// What the checks need to know of this host.
#pragma once

#include "host/port_choice.hpp"
#include "model/snapshot.hpp"

namespace diag {

// A host without RDMA devices has no ports; only a device that was asked for by name must exist.
// The ports with the GUIDs `in_use` are sending MADs for the caller, so they are not opened again to see if they can.
Result<HostSnapshot> survey_host(Sysfs& sysfs, const PortSelector& selector, const std::set<Guid>& in_use = {});

// Notes whether a job that is started from this process could open the devices.
void try_device_files(HostSnapshot& host, const Sysfs& sysfs);

}  // namespace diag

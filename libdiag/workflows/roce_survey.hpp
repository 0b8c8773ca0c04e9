// What the checks need to know of a host's Ethernet side, its jobs' settings and its GPUs.
#pragma once

#include "host/sysfs.hpp"
#include "model/snapshot.hpp"

namespace diag {

void add_roce(HostSnapshot& host, Sysfs& sysfs);
void add_gpus(HostSnapshot& host, Sysfs& sysfs);

}  // namespace diag

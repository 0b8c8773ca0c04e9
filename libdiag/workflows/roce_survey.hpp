// What the checks need to know of a host's Ethernet side, its jobs' settings and its GPUs.
#pragma once

#include "host/job_settings.hpp"
#include "host/sysfs.hpp"
#include "model/snapshot.hpp"

namespace diag {

void add_roce(HostSnapshot& host, Sysfs& sysfs, const JobSettings& job);
void add_gpus(HostSnapshot& host, Sysfs& sysfs);

}  // namespace diag

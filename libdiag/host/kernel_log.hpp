// What the adapters' driver has written to the kernel's log.
#pragma once

#include "host/sysfs.hpp"
#include "model/local_host.hpp"

namespace diag {

// `records` are as /dev/kmsg gives them, with their times since `boot`.
std::vector<KernelEvent> parse_kernel_log(std::string_view records, WallTime boot);

// A saved sysfs tree may have a copy of /dev/kmsg, under the name kmsg.
void add_kernel_events(HostSnapshot& host, const Sysfs& sysfs);

}  // namespace diag

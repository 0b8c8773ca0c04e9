// The files in /dev/infiniband, and which of them this process was given.
#pragma once

#include "host/sysfs.hpp"

namespace diag {

// Every message about a device that a container may lack says this.
inline constexpr const char* container_advice =
    "A container must be given the files in /dev/infiniband, and a pod must ask for the cluster's RDMA resource";

// What to do about one of those files, which could not be opened with this errno.
Hint hint_for_device_file(const std::string& path, int error_number);

// False for a saved sysfs tree and for a simulator, whose devices have no such files.
bool has_kernel_devices(const Sysfs& sysfs);

// Each opens a file as a job would, and closes it again. That asks nothing of the adapter.
Result<void> try_verbs_file(const Sysfs& sysfs, const std::string& device);
Result<void> try_rdma_cm_file(const Sysfs& sysfs);

// The devices that sysfs shows and that this process was not given. None unless it was given some other.
std::vector<std::string> withheld_devices(const Sysfs& sysfs);

}  // namespace diag

// Where an adapter stands toward the GPUs on PCI Express.
#pragma once

#include "core/archive.hpp"
#include "host/sysfs.hpp"
#include "model/local_host.hpp"

namespace diag {

// Of the GPUs that are equally near, the first. `device` is an RDMA device's directory, and `gpus` is from `find_gpus`.
std::optional<NearestGpu> nearest_gpu(const Directory& device, const std::vector<std::string>& gpus);
// Their real paths, from the directory bus/pci/devices.
std::vector<std::string> find_gpus(const Directory& functions);

}  // namespace diag

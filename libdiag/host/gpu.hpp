// Where an adapter stands toward the GPUs on PCI Express.
#pragma once

#include "core/archive.hpp"
#include "host/sysfs.hpp"

namespace diag {

struct NearestGpu {
    std::string address{};
    std::string relation{};                  // in nvidia-smi's words: PIX, PXB, PHB, NODE or SYS
    std::vector<std::string> redirecting{};  // the bridges between them whose ACS sends traffic to the root instead
};

// Of the GPUs that are equally near, the first. `device` is an RDMA device's directory, and `gpus` is from `find_gpus`.
std::optional<NearestGpu> nearest_gpu(const Directory& device, const std::vector<std::string>& gpus);
// Their real paths, from the directory bus/pci/devices.
std::vector<std::string> find_gpus(const Directory& functions);

void describe(auto& field, Is<NearestGpu> auto& gpu) {
    field("address", gpu.address);
    field("relation", gpu.relation);
    field("redirecting", gpu.redirecting);
}

}  // namespace diag

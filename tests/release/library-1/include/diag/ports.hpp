// libdiag's public interface to this machine's RDMA ports and their counters. It needs no privileges.
//
// Each device is read by a short-lived child process, so that a stuck one cannot hang the caller.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace diag {
inline namespace v1 {

// What every function of the public interface throws. The message names the cause and the next step.
class Exception : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct RdmaPort {
    std::string device;
    unsigned number = 0;
    std::string technology;  // infiniband, roce, iwarp, omni_path or other
    bool active = false;
    std::optional<std::uint64_t> guid;
    std::optional<std::uint16_t> lid;
};

struct PortCounter {
    std::string name;  // as in the tools' JSON, such as transmit_data_bytes; or the driver's own
    std::uint64_t value = 0;
    bool saturated = false;  // stuck at its top: the true value is unknown
    bool from_driver = false;
};

// Every port that carries data, in natural order. A device that cannot be read is left out.
std::vector<RdmaPort> list_ports(const std::string& sysfs_root = "/sys");

// The standard counters that the port has, then its driver's own.
std::vector<PortCounter> read_counters(const std::string& device, unsigned port,
                                       const std::string& sysfs_root = "/sys");

}  // namespace v1
}  // namespace diag

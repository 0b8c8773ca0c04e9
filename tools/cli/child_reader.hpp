// Isolates sysfs reads in child processes.
#pragma once

#include <memory>

#include "host/sysfs.hpp"

namespace diag::cli {

struct Tether;

// A process cannot exit while one of its threads sleeps in the kernel, and a tool must. So the tools do what the
// library may not: a child reads each device, and sends back the files.
class ChildReader {
public:
    std::vector<Result<Directory>> operator()(const std::vector<DeviceRead>& reads, ReadLimits limits);

private:
    bool still_stuck(const std::string& device);

    std::multimap<std::string, std::shared_ptr<Tether>> abandoned_;  // by device
};

}  // namespace diag::cli

// Isolates sysfs reads on threads, since a library must not fork.
#pragma once

#include "host/sysfs.hpp"

namespace diag {

// A thread that is stuck in a read is left behind. Its device then fails at once until that read returns, so there is
// never more than one such thread for each.
std::vector<Result<Directory>> read_on_threads(const std::vector<DeviceRead>& reads, ReadLimits limits);

}  // namespace diag

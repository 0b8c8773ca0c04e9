// Reads from drivers on threads, so that a stuck device costs a time limit and not the whole run.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/sysfs.hpp"

namespace diag {

struct DeviceRead {
    std::string device;
    std::string path;
    // Asks its argument for each file that is wanted. It runs on another thread, and never after the read has returned.
    std::function<void(const Directory&)> list_needed_files;
    Directory::Source source = Directory::fetch_directly;
};

struct ReadLimits {
    milliseconds silence;  // how long a device may take over one file
    Instant deadline;
};

// Reads the devices side by side. Each answer replays a device's files, or says that the device passed a limit.
//
// A thread that is stuck in a read is left behind. Its device then fails at once until that read returns, so there is
// never more than one such thread for each.
//
// A lack of threads or memory is no device's fault. It is thrown as a Failure or a std::bad_alloc, which `capture`
// lets through, so that no caller reports a broken adapter or goes on with another one.
std::vector<Result<Directory>> read_on_threads(const std::vector<DeviceRead>& reads, ReadLimits limits);

// Whether a thread that was left behind is still in its read.
bool has_stuck_reader();

}  // namespace diag

// Questions to the kernel's RDMA interface, which a stuck driver cannot make last for ever.
#pragma once

#include <functional>
#include <vector>

#include "host/netlink.hpp"
#include "host/sysfs.hpp"

namespace diag {

// The kernel runs a dump inside the caller's own system call, where no socket timeout ends it. So each question stands
// for a file, and is read on a thread as sysfs is.
class RdmaNetlink {
public:
    struct Question {
        unsigned command;
        bool dump = true;
        unsigned port = 0;  // 0 for all
    };
    using Each = std::function<void(const NetlinkAttributes&)>;

    // `each`, if there is one, gets the messages that came, even if an error follows them.
    Result<void> ask(Question question, const Each& each) const;

    struct Device {
        std::string name;
        std::optional<std::uint32_t> index;  // none for questions about no device
    };
    // Runs `reader` for each device, side by side, and returns what replays the answers. A device that takes over
    // `time_limit` for one answer has an error.
    static std::vector<Result<RdmaNetlink>> record(const std::vector<Device>& devices, milliseconds time_limit,
                                                   const std::function<void(const RdmaNetlink&)>& reader);

private:
    explicit RdmaNetlink(Directory answers) : answers_(std::move(answers)) {}
    Directory answers_;
};

}  // namespace diag

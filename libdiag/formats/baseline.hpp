// Ports' counters and the findings that are still raised, in a small file for the next run. docs/formats.md describes
// it.
#pragma once

#include <string>
#include <string_view>

#include "checks/raised.hpp"
#include "core/error.hpp"
#include "core/value.hpp"
#include "model/sample.hpp"

namespace diag {

class Baseline {
public:
    // `origin` names the sysfs tree if it is not this machine's, so that the two never mix.
    explicit Baseline(std::string origin = "") : origin_(std::move(origin)) {}

    // Takes in a file's findings, and its counters unless they are from before the last boot, which restarts
    // them. The cause is `inconsistent` for a damaged file of ours, `unsupported` for a newer one, and `bad_input`
    // for anyone else's.
    Result<void> read(std::string_view content, const Sample& now);

    // Those ports of `now` that it has, as they were.
    [[nodiscard]] Sample before(const Sample& now) const;

    [[nodiscard]] HostMemory memory() const;  // of this origin
    void remember(HostMemory fresh, WallTime now, milliseconds hold);

    // When the port was last read, as the file has it.
    [[nodiscard]] std::optional<std::uint64_t> time_of(const PortId& id) const;

    // The file's content with the ports of `now` brought up to date, and the others as they were.
    [[nodiscard]] std::string text_with(const Sample& now) const;

private:
    [[nodiscard]] std::string key_of(const PortId& id) const;

    std::string origin_;
    Value ports_ = Record();
    HostMemory memory_;
    std::uint64_t since_boot_ms_ = 0;  // for entries that have no time of their own
};

}  // namespace diag

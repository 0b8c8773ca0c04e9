// The totals that a collector last handed out. If its history has fallen behind them, they are the least that the next
// ones may be.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "store/recorder.hpp"

namespace diag {

class SavedTotals {
public:
    SavedTotals() = default;
    SavedTotals(const Sample& sample, const Recorder::Booked& booked);

    // A file that is missing or of another format has no totals.
    static SavedTotals load(const std::string& path);
    [[nodiscard]] Result<void> save(const std::string& path) const;

    // False if their sample could not be stored, so that the history is behind them.
    [[nodiscard]] bool were_stored() const { return were_stored_; }
    [[nodiscard]] Recorder::Floor as_floor() const;

private:
    bool were_stored_ = true;
    std::vector<std::uint8_t> ports_;  // encoded: they are seldom needed, and a large fabric has many
};

}  // namespace diag

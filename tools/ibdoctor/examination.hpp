// Gathers what ibdoctor's options ask for into a snapshot.
#pragma once

#include "cli/tool.hpp"
#include "collect/snapshot.hpp"
#include "store/history.hpp"

namespace diag::cli {

struct Examination {
    Snapshot snapshot;
    std::optional<History> history;
};

// What could not be gathered is reported to the tool; the rest is still there.
Examination examine(Tool& tool, std::vector<std::string> job);

}  // namespace diag::cli

// What the firmware at a cable's ends says about the last time that its link went down.
#pragma once

#include "checks/finding.hpp"
#include "model/link_down.hpp"

namespace diag::checks {

struct DownCause {
    End told_by;
    LinkDownReason reason;

    [[nodiscard]] std::string text() const;
    [[nodiscard]] Hint next_step() const;  // empty if it adds nothing to the usual one
};

// Of the end that tells most: a pulled plug looks like a lost signal from the other.
std::optional<DownCause> down_cause_at(const Place& cable, const Snapshot& snapshot);

// Adds that to a finding about one cable, with the step that it calls for.
void add_down_cause(Finding& finding, const Snapshot& snapshot);

}  // namespace diag::checks

// Brings a history into a snapshot.
#pragma once

#include "model/snapshot.hpp"
#include "store/history.hpp"

namespace diag {

// Adds the errors, the waiting and the lost links that a history has seen, unless the port has got another cable since.
// It also says how much of `span` the history covers.
Result<void> add_history(Snapshot& snapshot, History& history, milliseconds span);

// Adds the course of those ports' traffic and errors, for at most 40 that the history knows.
Result<void> add_timelines(Snapshot& snapshot, History& history, const std::vector<PortId>& ports);

}  // namespace diag

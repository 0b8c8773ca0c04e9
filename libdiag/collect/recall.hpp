// Brings a history into a snapshot.
#pragma once

#include "collect/snapshot.hpp"
#include "store/history.hpp"

namespace diag {

// Makes lost links of those that still have no link there.
void note_vanished(Topology& topology, const std::vector<Vanished>& ports);

// Adds the errors, the waiting and the lost links that a history has seen, unless the port has got another cable since.
Result<void> add_history(Snapshot& snapshot, History& history, milliseconds span);

// Adds the course of those ports' traffic and errors, for at most 40 that the history knows.
Result<void> add_timelines(Snapshot& snapshot, History& history, const std::vector<PortId>& ports);

}  // namespace diag

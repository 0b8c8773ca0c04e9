// Turns samples into snapshots, the same way for one diagnosis, for a service and for live figures.
#pragma once

#include "model/snapshot.hpp"

namespace diag {

class SnapshotBuilder {
public:
    // Makes this the sample that the next is compared with.
    void remember(const Sample& sample) { last_ = readings_of(sample); }

    // Adds every port of the sample to the snapshot, with its growth since the last, and sorts the sample's problems.
    // The snapshot has whatever is known of the host and the topology. Its activity gets room for `more`.
    void add_sample(Snapshot& snapshot, const Sample& sample, std::size_t more = 0);

private:
    EarlierReadings last_;
};

// Adds a gap, or a problem for each, if local ports that are up have no counters.
void note_ports_without_counters(Snapshot& snapshot, const Sample& sample);

// Makes lost links and unreadable devices of the ports that a collector misses.
void note_vanished(Snapshot& snapshot, const std::vector<Vanished>& ports);

// Gives each fabric those that are its own.
void note_lost_managers(Snapshot& snapshot, const std::vector<Change>& changes);

}  // namespace diag

// Brings a history into a snapshot.
#pragma once

#include "model/snapshot.hpp"
#include "store/history.hpp"

namespace diag {

// The errors, the waiting and the lost links that a history has seen, and how much of the time it covers.
struct Past {
    std::vector<Activity> activity{};
    std::vector<Vanished> vanished{};
    std::vector<Vanished> last_seen{};  // the fabric's ports that were up at their last sample, and are not present
    HistoryCoverage coverage{};
    std::vector<Change> lost_managers{};

    // Adds growth that the history lacks.
    void add(const PortSample& port, const NamedCounter& growth);
};

// `present` are the ports as they are now. One that has got another cable since is left out, and so are other fabrics,
// and without `has_whole_fabric` all other ports.
Result<Past> read_past(History& history, milliseconds span, const std::vector<const PortSample*>& present,
                       bool has_whole_fabric);

// The same into a snapshot. Its job gets every link that its routes could have used in that time.
Result<void> add_history(Snapshot& snapshot, History& history, milliseconds span);

// The course of those ports' traffic, errors and light, for the first `most` that the history knows.
Result<std::vector<Timeline>> read_timelines(History& history, const std::vector<PortId>& ports, std::size_t most);

}  // namespace diag

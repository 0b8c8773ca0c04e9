// Makes snapshots of a collector's samples, so that the checks cost no MAD of their own.
#pragma once

#include "collect/snapshot.hpp"

namespace diag {

class Watch {
public:
    // Of the fabric's ports, only those are in its activity at which a check could find something, and one of each
    // switch. `snapshot` has the names, and whatever is known of the host and the topology.
    Result<void> complete(Snapshot& snapshot, const Sample& sample, const std::vector<Vanished>& vanished);

private:
    struct Earlier {
        std::pair<Guid, PortNumber> port;
        CounterSet counters;
    };
    [[nodiscard]] Activity activity_of(const PortSample& port, milliseconds since_boot) const;
    void remember(const Sample& sample);

    Sample local_;
    std::vector<Earlier> fabric_;  // in order, and without what a sample has besides
};

}  // namespace diag

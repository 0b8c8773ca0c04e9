// Makes snapshots of a collector's samples, so that the checks cost no MAD of their own.
#pragma once

#include <bitset>
#include <deque>

#include "collect/snapshot.hpp"

namespace diag {

class Watch {
public:
    // Of the fabric's ports, only those are in its activity at which a check could find something, and one of each
    // switch. `snapshot` has the names, and whatever is known of the host and the topology.
    Result<void> complete(Snapshot& snapshot, const Sample& sample, const std::vector<Vanished>& vanished);

private:
    // Most counters are 0, and most ports have the same ones, so this takes a quarter of a CounterSet's memory.
    struct Earlier {
        std::pair<Guid, PortNumber> port;
        std::bitset<counter_count> counted{};  // those that are not 0
        std::uint32_t first = 0;               // of their values in `values_`
        std::uint32_t blank = 0;               // in `blanks_`
    };
    Earlier pack(const PortSample& port);
    [[nodiscard]] CounterSet counters_of(const Earlier& earlier) const;
    [[nodiscard]] Activity activity_of(const PortSample& port, milliseconds since_boot) const;
    void remember(const Sample& sample);

    Sample local_;
    std::vector<Earlier> fabric_;  // in order, and without what a sample has besides
    std::deque<std::uint64_t> values_;
    std::vector<CounterSet> blanks_;  // each kind of port's counters, all at 0
};

}  // namespace diag

// Counters are asked for by LID, and a LID can pass to another port. These sums show where that may have happened.
#pragma once

#include "model/sample.hpp"

namespace diag {

struct CounterMarks {
    struct Sums {
        std::uint64_t errors = 0;
        std::uint64_t bytes = 0;
    };

    WallTime time{};
    std::map<Guid, Sums> by_agent{};  // by the GUID of its ports' IDs

    // Those of agents that were not read stay as they were.
    void update(std::span<const PortSample> ports, WallTime now);
};

struct Surprise {
    enum class Kind : std::uint8_t {
        unknown_agent,
        new_errors,
        impossible,  // a count has dropped, or grown by more than the links can carry
    };

    Guid guid;
    Lid lid;
    Kind kind;
};

// The agents whose counters in `ports` do not simply follow from their marks.
std::vector<Surprise> surprises_in(std::span<const PortSample> ports, const CounterMarks& marks, WallTime now);

}  // namespace diag

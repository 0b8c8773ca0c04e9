// The course of some ports' figures, in steps of equal length, for a plot.
#pragma once

#include "model/snapshot.hpp"

namespace diag {

struct Course {
    using Figures = std::vector<std::optional<double>>;  // none where no port was read

    std::vector<WallTime> times{};  // one more than there are steps
    Figures sent{}, received{};     // bits a second
    Figures wait{};                 // ticks a second
    Figures errors{};
    Figures light{};  // in dBm, on the weakest lane of any port
};

// The sum of the ports, in at most 120 steps.
Course course_of(std::span<const Timeline> timelines);

}  // namespace diag

// Changes, told in order and with one line for each cause.
#pragma once

#include "model/change.hpp"

namespace diag {

struct Episode {
    Change::Kind kind;
    std::string text;
    std::vector<Change> changes;  // at least one, and each cable or node only once
};

// `changes` are in the order of their times. Those of one moment may have one cause.
std::vector<Episode> tell_story(const std::vector<Change>& changes);

}  // namespace diag

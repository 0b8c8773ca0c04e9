// The file in which a survey of this host leaves its counters. No trouble with it stops a survey.
#pragma once

#include <string>

#include "core/log.hpp"
#include "model/sample.hpp"

namespace diag {

struct StateFile {
    std::string path{};    // empty for none
    bool is_ours = false;  // nobody else has a use for that path, so whatever is there may be replaced
    std::string origin{};  // as for a Baseline

    // Those ports of `now` that the file has, as they were.
    [[nodiscard]] Sample load(const Sample& now, const Log& log) const;
    // A damaged file is started anew. A foreign or newer one is never written over.
    void store(const Sample& now, const Log& log) const;
};

}  // namespace diag

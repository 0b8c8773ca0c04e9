// The file in which a survey of this host leaves its counters and its findings. No trouble with it stops a survey.
#pragma once

#include <string>

#include "checks/raised.hpp"
#include "core/log.hpp"
#include "model/sample.hpp"

namespace diag {

struct StateFile {
    std::string path{};    // empty for none
    bool is_ours = false;  // nobody else has a use for that path, so whatever is there may be replaced
    std::string origin{};  // as for a Baseline

    struct Content {
        Sample counters;  // those ports of `now` that the file has, as they were
        RaisedFindings raised;
    };
    [[nodiscard]] Content load(const Sample& now, const Log& log) const;
    // None if the file cannot be read.
    [[nodiscard]] RaisedFindings raised() const;

    // Both at once, so that no run sees the growth used up and its finding not yet there. A damaged file is started
    // anew. A foreign or newer one is never written over.
    void store(const Sample& now, const RaisedFindings& fresh, milliseconds hold, const Log& log) const;
};

}  // namespace diag

// The file in which a survey of this host leaves its counters and its findings. No trouble with it stops a survey.
#pragma once

#include <string>

#include "core/log.hpp"
#include "formats/baseline.hpp"
#include "model/sample.hpp"

namespace diag {

struct StateFile {
    std::string path{};    // empty for none
    bool is_ours = false;  // nobody else has a use for that path, so whatever is there may be replaced
    std::string origin{};  // as for a Baseline

    // Call it before the counters are read, so that nothing in it is newer than they are.
    [[nodiscard]] Baseline load(const Log& log) const;
    // Empty if the file cannot be read.
    [[nodiscard]] HostMemory memory() const;

    // Both at once, so that no run sees the growth used up and not yet remembered. A port that another run has stored
    // since `loaded` is left to that one, or its errors would count twice. A damaged file is started anew. A foreign or
    // newer one is never written over.
    void store(const Baseline& loaded, Sample now, HostMemory fresh, milliseconds hold, const Log& log) const;
};

}  // namespace diag

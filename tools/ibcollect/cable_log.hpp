// The cables' readings, which are taken less often than the counters and stand until the next.
#pragma once

#include "cli/cable_options.hpp"
#include "store/gauges.hpp"
#include "workflows/sampler.hpp"

namespace diag::cli {

class CableLog {
public:
    // Between runs they are kept in `path`, unless that is empty.
    CableLog(Tool& tool, std::string path);

    // Whether it has read them anew. `local` is null if the sample has no local ports.
    bool refresh(Sample& sample, Sampler& sampler, const PortSelector* local, Instant deadline);
    [[nodiscard]] std::vector<CableGauges> gauges_for(const Sample& sample) const;
    [[nodiscard]] const CableSurvey& survey() const { return survey_; }

private:
    Tool& tool_;
    std::string path_;
    milliseconds interval_;
    VendorKeys keys_;
    BerLimits limits_;
    CableSurvey survey_;
};

}  // namespace diag::cli

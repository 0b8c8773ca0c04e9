// The bit error rates above which a link is at fault.
#pragma once

#include "fabric/cable/cable.hpp"

namespace diag {

struct BerLimit {
    unsigned process_nm;  // 0 for any
    Speed speed;
    unsigned fec;
    std::optional<bool> copper;  // none for any medium
    BitErrorRates most;
};
using BerLimits = std::vector<BerLimit>;

BerLimits default_ber_limits();
// A CSV file with the headings of NVIDIA's Field_BER_Thresholds.csv.
Result<BerLimits> parse_ber_limits(std::string_view content, std::string_view file);
// The most lenient of the rows that may apply. Nothing is limited if none does.
BitErrorRates limits_for(const BerLimits& limits, Speed speed, const CableEnd& end, const Asic* asic);

}  // namespace diag

// A site's own limits for bit error rates.
#pragma once

#include "model/ber_limits.hpp"

namespace diag {

// A CSV file with the headings of NVIDIA's Field_BER_Thresholds.csv.
Result<BerLimits> parse_ber_limits(std::string_view content, std::string_view file);

}  // namespace diag

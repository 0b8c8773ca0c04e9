// The explanation that follows if the log's times are in one particular zone.
#pragma once

#include "analysis/why/explanation.hpp"

namespace diag::why {

Explanation inquire(const JobLog& log, const FabricPast& past, const FirstFailure& failure);

}  // namespace diag::why

// A link that goes down counts that once, and discards what is still sent to it. Those are no further faults.
#pragma once

#include "checks/finding.hpp"

namespace diag {

// Drops the findings that tell only of such counts, where one that is at least as severe says that the link is down.
void fold_losses(Findings& findings);

}  // namespace diag

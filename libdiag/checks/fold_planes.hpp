// One XDR cable, one finding.
#pragma once

#include "checks/evidence.hpp"

namespace diag {

// Of one check's findings that differ only in the plane, the worst stays, and takes the others' counts.
void fold_planes(Findings& findings, const FabricEvidence& fabric);

}  // namespace diag

// Which findings matter to a job.
#pragma once

#include "checks/finding.hpp"

namespace diag {

// Keeps what lies on the job's routes and hosts, and what concerns the whole subnet.
void narrow_to_job(Findings& findings, const FabricSnapshot& fabric);

}  // namespace diag

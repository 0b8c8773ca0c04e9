// What ibdoctor prints.
#pragma once

#include "checks/diagnosis.hpp"
#include "cli/tool.hpp"
#include "render/finding_records.hpp"

namespace diag::cli {

void print_findings(Tool& tool, const Diagnosis& diagnosis);

// The links on the routes among the hosts of --hosts.
void print_job(Tool& tool, const FabricSnapshot& fabric);

}  // namespace diag::cli

// What ibdoctor prints.
#pragma once

#include "checks/checks.hpp"
#include "cli/tool.hpp"
#include "render/finding_records.hpp"

namespace diag::cli {

void print_findings(Tool& tool, const Diagnosis& diagnosis);
// The roles of the local ports, the verdict, and what was checked.
void print_summary(Tool& tool, const Snapshot& snapshot, const Diagnosis& diagnosis);

// One line, fit for a drain reason.
std::string brief_line(const Diagnosis& diagnosis);
std::string unknown_line(const Error& error);
// The links on the routes among the hosts of --hosts.
void print_job(Tool& tool, const FabricSnapshot& fabric);

}  // namespace diag::cli

// What ibdoctor writes for other people: a page, a bundle, and the technician's list.
#pragma once

#include "checks/diagnosis.hpp"
#include "cli/tool.hpp"
#include "workflows/survey.hpp"

namespace diag::cli {

// Those of --html and --bundle.
void write_files(Tool& tool, Snapshot snapshot, const Diagnosis& diagnosis,
                 const std::optional<SurveyOptions::HistorySpan>& span);

void print_work_list(Tool& tool, const Snapshot& snapshot, const Diagnosis& diagnosis);
// What became of each plan's rows.
void print_plans(Tool& tool, const Snapshot& snapshot);

}  // namespace diag::cli

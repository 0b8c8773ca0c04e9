// A sample as JSON and as CSV.
#pragma once

#include "cli/tool.hpp"
#include "store/ledger.hpp"
#include "store/recorder.hpp"

namespace diag::cli {

// With all that has been reported.
void write_sample_json(Tool& tool, const Sample& sample, const Recorder::Booked& booked, bool one_line);

// One line for each counter of each port.
std::string sample_csv_heading();
void write_sample_csv(const Tool& tool, const Sample& sample, const std::vector<Totals>& totals);

}  // namespace diag::cli

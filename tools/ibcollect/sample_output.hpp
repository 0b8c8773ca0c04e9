// A sample as JSON and as CSV.
#pragma once

#include "cli/tool.hpp"
#include "store/ledger.hpp"

namespace diag::cli {

void add_sample(Tool& tool, const Sample& sample, const std::vector<Totals>& totals);

// One line for each counter of each port.
std::string sample_csv_heading();
void write_sample_csv(const Tool& tool, const Sample& sample, const std::vector<Totals>& totals);

}  // namespace diag::cli

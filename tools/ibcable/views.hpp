// How ibcable shows cables.
#pragma once

#include "checks/optics/seen_cables.hpp"
#include "cli/tool.hpp"

namespace diag::cli {

void print_table(const Tool& tool, const std::vector<SeenCable>& cables);
void print_in_full(const Tool& tool, const SeenCable& cable);
void print_csv(const Tool& tool, const std::vector<SeenCable>& cables);
Record record_of(const SeenCable& cable, const CableSurvey& survey);

}  // namespace diag::cli

// The technician's list, and today's cabling as a plan: both are one record for each cable.
#pragma once

#include "checks/diagnosis.hpp"
#include "core/value.hpp"

namespace diag {

struct WorkList {
    std::vector<Record> rows;            // by rack
    std::vector<const Finding*> others;  // warnings and worse that are about no cable
};
WorkList work_list(const Snapshot& snapshot, const Diagnosis& diagnosis);
Record work_list_columns();

// `parse_plan` reads these back.
std::vector<Record> plan_rows(const Topology& topology, const NameMap& names, const Hosts& hosts);
Record plan_columns();

}  // namespace diag

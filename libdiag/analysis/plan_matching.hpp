// Ties what is expected to the nodes that a fabric has.
#pragma once

#include "model/hosts.hpp"
#include "model/plan.hpp"

namespace diag {

// Gives each end its node and port. A row that cannot have them, or contradicts another, becomes unclear.
void match_plans(std::vector<Plan>& plans, const Topology& topology, const NameMap& names, const Hosts& hosts);

// Whether the fabric has this row's cable.
bool agrees(const PlanRow& row, const Topology& topology);

// Finds the nodes that have another GUID now, in the same place and under the same name, and gives them that GUID in
// `then`.
std::vector<Replacement> adopt_replacements(Topology& then, const Topology& now, const NameMap& names);

// Adds the nodes of `other` that `topology` lacks, and the cables for which it has room.
void add_missing_parts(Topology& topology, const Topology& other);

// Each row of a plan is one of the first five.
struct PlanTally {
    std::size_t agree = 0, differ = 0, not_on_fabric = 0, unclear = 0, remarks = 0;
    std::size_t any_adapter = 0;  // of those that agree, the rows that name a host but none of its adapters
};
PlanTally tally_of(const Plan& plan, const Topology& topology);

}  // namespace diag

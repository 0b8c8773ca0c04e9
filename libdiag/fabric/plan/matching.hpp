// Ties what is expected to the nodes that a fabric has.
#pragma once

#include "fabric/hosts.hpp"
#include "fabric/plan/plan.hpp"

namespace diag {

// Gives each end its node and port. A row that cannot have them, or contradicts another, becomes unclear.
void match_plans(std::vector<Plan>& plans, const Topology& topology, const NameMap& names, const Hosts& hosts);

// Whether the fabric has this row's cable.
bool agrees(const PlanRow& row, const Topology& topology);

struct Replacement {
    Guid was{}, is{};
};
void describe(auto& field, Is<Replacement> auto& replacement) {
    field("was", replacement.was);
    field("is", replacement.is);
}

// Finds the nodes that have another GUID now, in the same place and under the same name, and gives them that GUID in
// `then`.
std::vector<Replacement> adopt_replacements(Topology& then, const Topology& now, const NameMap& names);

// Adds the nodes of `other` that `topology` lacks, and the cables for which it has room.
void add_missing_parts(Topology& topology, const Topology& other);

}  // namespace diag

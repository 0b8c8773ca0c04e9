// Follows forwarding tables that are at hand, as trace.hpp follows those in the switches.
#pragma once

#include "model/routes.hpp"

namespace diag {

// A switch's table, or why it is unknown.
Result<const UnicastTable*> table_of(const UnicastTables& tables, NodeIndex node);

// As trace_between. `adaptive` has the switches that route adaptively.
NamedTrace trace_in(const Topology& topology, const UnicastTables& tables, const std::vector<Guid>& adaptive, Lid from,
                    Lid to);

}  // namespace diag

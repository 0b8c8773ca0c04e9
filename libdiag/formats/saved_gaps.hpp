// A topology's gaps, as saved fabrics store them.
#pragma once

#include "core/value.hpp"
#include "model/topology.hpp"

namespace diag {

Value gaps_value(const Topology& topology);
Result<void> add_gaps(Topology& topology, const Value& list);

Value lost_links_value(const Topology& topology);  // unknown if there are none
Result<void> add_lost_links(Topology& topology, const Value& list);
// A file without gaps has the duplicate GUIDs among its errors.
void add_gaps_from_errors(Topology& topology, const Value::List& errors);

}  // namespace diag

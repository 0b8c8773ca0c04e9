// What the page tells of a node or a port besides its figures, as pairs of a title and a text.
#pragma once

#include "checks/diagnosis.hpp"
#include "core/value.hpp"

namespace diag {

Value::List node_details(const Snapshot& snapshot, const FabricSnapshot& fabric, Guid node_guid);
void add_cable_details(Value::List& details, const CableEnd& end);
void add_host_details(Value::List& details, const HostPort& port, PortRole role);

// Received on the weakest lane, in dBm.
std::optional<double> weakest_light(const CableEnd& end);

// Each counter that has counted any, with its value and its growth. Unknown if none was read.
Value error_counts(std::span<const Activity* const> seen);

}  // namespace diag

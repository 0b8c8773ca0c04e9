// The JSON records that several tools share, so that a thing has the same fields wherever it appears.
#pragma once

#include "core/value.hpp"
#include "formats/topology_json.hpp"
#include "host/inventory.hpp"
#include "model/sample.hpp"

namespace diag {

Record record_of(const LocalPort& port);
Record record_of(const LocalDevice& device);  // with its ports

// "counters" by name, and "saturated" with the names of those that are stuck at their top.
Record record_of(const CounterSet& counters);

// A sampled port and its cable, with no nesting, so that it also suits CSV.
Record record_of(const PortId& id, const PortFacts& facts);

// "device" and "port".
Value local_port_value(const LocalPort& port);

}  // namespace diag

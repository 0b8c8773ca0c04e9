// The parts of a snapshot that are not saved field by field.
#pragma once

#include "core/archive.hpp"
#include "model/snapshot.hpp"

namespace diag {

Value to_value(const NameMap& names);
void from_value(const Value& value, NameMap& names);
Value to_value(const Reference& reference);
void from_value(const Value& value, Reference& reference);
Value to_value(const FabricSnapshot& fabric);
void from_value(const Value& value, FabricSnapshot& fabric);
Value to_value(const CounterSet& counters);
void from_value(const Value& value, CounterSet& counters);
Value to_value(const Growths& growths);
void from_value(const Value& value, Growths& growths);

}  // namespace diag

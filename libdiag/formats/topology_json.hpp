// A fabric as records, and back. docs/formats.md describes the fields.
#pragma once

#include "core/value.hpp"
#include "model/name_map.hpp"

namespace diag {

Record record_of(const Node& node, const NameMap& names);

// A port, with its link and the far end.
Record record_of(const Topology& topology, PortRef at, const NameMap& names);

// A node with its "ports" and its raw attributes: all that parse_topology_json needs.
Record saved_record_of(const Topology& topology, NodeIndex index, const NameMap& names);
Value origin_value(const Topology& topology);

// A whole topology as a part of another file, and back: with its source and its gaps.
Record saved_record_of(const Topology& topology, const NameMap& names);
Result<Topology> topology_in(const Value& record, std::string_view file);

// A file of its own: an object with "schema", "nodes", and perhaps "origin" and "gaps".
std::string to_topology_json(const Topology& topology);
Result<Topology> parse_topology_json(std::string_view text, std::string_view file);

}  // namespace diag

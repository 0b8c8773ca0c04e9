// The labels on a switch's front panel, which a technician goes by.
#pragma once

#include "model/topology.hpp"

namespace diag {

// How a model's ports are labelled. Histories store these numbers.
enum class Panel : std::uint8_t { unknown, qm8700_split, qm9700, qm9700_split };
constexpr Panel last_of(Panel /*any*/) { return Panel::qm9700_split; }
std::string_view name_of(Panel panel);

Panel panel_of(const Node& node);                     // also unknown where each label is the port's number
std::string label_of(Panel panel, PortNumber port);   // "1/17/2"; empty if it has none
std::string port_text(Panel panel, PortNumber port);  // "34 (label 1/17/2)", or "34"

// The name of the director whose line board or spine board it is. Empty for any other node.
std::string director_of(const Node& node);

}  // namespace diag

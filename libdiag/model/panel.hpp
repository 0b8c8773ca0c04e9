// The labels on a switch's front panel, which a technician goes by.
#pragma once

#include <map>
#include "model/topology.hpp"

namespace diag {

Panel panel_of(const Node& node);                     // also unknown where each label is the port's number
std::string label_of(Panel panel, PortNumber port);   // "1/17/2"; empty if it has none
std::string port_text(Panel panel, PortNumber port);  // "34 (label 1/17/2)", or "34"

// Gives a switch the panel that has all these labels, by port. If none has, it gets no labels rather than wrong ones.
void state_panel(Node& node, const std::map<PortNumber, std::string>& labels);

// The plane that an ASIC of a Q3400 serves, from 1. None for any other node, or if its name does not tell.
std::optional<unsigned> plane_of(const Node& node);
std::optional<unsigned> plane_in_name(std::string_view description);

// The lanes of its cage's module that a switch's port uses, from 0. None if that is not known.
std::vector<unsigned> module_lanes_of(const Node& node, PortNumber port, bool cage_has_two_ports);

// The name of the director whose line board or spine board it is. Empty for any other node.
std::string director_of(const Node& node);

}  // namespace diag

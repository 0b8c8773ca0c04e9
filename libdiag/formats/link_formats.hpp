// Other programs' lists of links. Each reader takes text that is already normalized, and passes over lines that are
// not of its format. A truncated or contradictory file is an error with its line.
#pragma once

#include <string_view>

#include "model/topology.hpp"

namespace diag {

// OpenSM's opensm-subnet.lst, and ibdiagnet's .lst.
bool is_lst_line(std::string_view line);
Result<Topology> parse_lst(std::string_view text, std::string_view file);

// ibdiagnet's .net_dump.
bool is_net_dump_line(std::string_view line);
Result<Topology> parse_net_dump(std::string_view text, std::string_view file);

// What ibnetdiscover prints as its list of ports.
bool is_port_list_line(std::string_view line);
Result<Topology> parse_port_list(std::string_view text, std::string_view file);

}  // namespace diag

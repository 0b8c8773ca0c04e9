// The tables that users give for tests between hosts.
#pragma once

#include "analysis/mesh/switches.hpp"

namespace diag {

// Whether it has a line with the headings from, to and gbps.
bool is_bandwidth_table(std::string_view content);

// An end is a host, a host with its device, an IP address or a port's GUID. A row that makes no sense is one of the
// errors.
Result<Mesh> parse_bandwidth_table(std::string_view content);

// Lines with an address and a switch's name, as in /etc/hosts.
Result<SwitchNames> parse_switch_names(std::string_view content);

}  // namespace diag

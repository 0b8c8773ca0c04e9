// What the tools that read and change congestion control share.
#pragma once

#include "cli/target.hpp"
#include "mad/congestion_control.hpp"

namespace diag::cli {

Options congestion_options();  // -c, --ports-per-block, the destination's and the local port's

// Refuses a key that starts like a number and is none, or is too wide: key_from would take it for a wish to be asked.
void check_cc_key(std::string_view text, std::string_view name);

std::optional<cc::PortsPerBlock> ports_per_block(const CommandLine& args);

// The number of ports of the switch at `address`. It fails for another kind of node, and for one that lacks `port`.
PortNumber switch_port_count(Tool& tool, const Address& address, PortNumber port);

}  // namespace diag::cli

// What the loss of switches or cables costs, for the tools that tell it.
#pragma once

#include "analysis/outage.hpp"
#include "cli/tool.hpp"
#include "model/snapshot.hpp"

namespace diag::cli {

// A port by its number or its label on a switch, or by its device on a host.
PortRef port_on(Tool& tool, const Topology& topology, const Hosts& hosts, const std::string& node,
                const std::string& port);

// Prints and adds the cables, the uplinks that are left, the routes that move, and what is cut off. The tables come
// from the saved fabric, or else from the switches at the cables' ends.
void report_outage(Tool& tool, const Topology& topology, const Outage& outage, const OutageEffect& effect);

// "gpu[01-04] and the subnet manager on gpu01". Empty if no adapter or manager is lost.
std::string losses_text(Tool& tool, const Topology& topology, const OutageEffect& effect);

}  // namespace diag::cli

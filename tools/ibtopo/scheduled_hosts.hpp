// What the commands for schedulers share: which hosts they place, also those that are down.
#pragma once

#include "analysis/placement.hpp"
#include "cli/tool.hpp"

namespace diag::cli::ibtopo {

Options scheduler_options();

struct ScheduledHosts {
    Topology topology;  // with stand-ins for what is down
    std::vector<SlurmSwitch> tree;
    std::vector<std::string> down;
    Levels
        levels;  // of the whole fabric, so that no name depends on which hosts are chosen. Only those are in its groups
};

// It reports the hosts of --hosts that it cannot place, and a fabric without any host.
ScheduledHosts scheduled_hosts(Tool& tool, const Topology& topology, const Hosts& hosts);

// Comments on the hosts that are down, and on the adapters whose hosts are not known.
void print_remarks(Tool& tool, const ScheduledHosts& scheduled, const Topology& topology, const Hosts& hosts);

// For YAML, which would take some names for numbers or truth values. These need no escapes.
inline std::string in_quotes(const std::string& name) { return '"' + name + '"'; }

}  // namespace diag::cli::ibtopo

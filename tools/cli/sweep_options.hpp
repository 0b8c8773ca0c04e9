// What the tools that sweep a fabric share: where their topology comes from, and how changes are reported.
#pragma once

#include "analysis/topology_diff.hpp"
#include "cli/tool.hpp"
#include "query/discover/local_view.hpp"

namespace diag::cli {

Options sweep_options();       // --load-cache, -o, the name map and the port
Options load_routes_option();  // Tool::saved acts on it
Options rediscover_option();   // the stock scripts' -R. Nothing is cached here, so it has no effect

// The saved fabric of --load-cache, or else the live one.
Topology whole_fabric(Tool& tool);

// The node that --port-guid or --Direct names, with what lies within `reach` cables of it. The node is the origin.
bool is_partial(const CommandLine& args);
Result<Topology> part_of_fabric(Tool& tool, unsigned reach);

// In such a part, the node that was named; or each of a chassis or a host.
std::vector<PortRef> named_ports(Tool& tool, const Topology& part);

// The local ports, with a notice, if the chosen port has no subnet and no saved fabric is named.
std::optional<LocalView> local_view_if_no_subnet(Tool& tool);

// The words of --diffcheck, or else `by_default`. Each must be among `known`.
std::vector<std::string> diff_words(const CommandLine& args, std::string_view by_default, std::string_view known);
DiffChecks checks_of(const std::vector<std::string>& words);
Record record_of(const NodeChange& change, const Topology& before, const Topology& after, const NameMap& names);

}  // namespace diag::cli

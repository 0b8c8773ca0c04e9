// What the tools that work in hosts share.
#pragma once

#include "cli/tool.hpp"
#include "model/hosts.hpp"

namespace diag::cli {

Options host_options();  // --host-pattern and the name map

std::string host_pattern(Tool& tool);
Hosts hosts_in(Tool& tool, const Topology& topology);
// From host lists. One that starts with '@' names a file of them.
enum class Addresses : std::uint8_t { refused, taken };  // those with colons, which a host list cannot have
std::vector<std::string> host_names(const std::vector<std::string>& lists, Addresses addresses = Addresses::refused);
// Those of --hosts; none without it. Call it once: the file may be a pipe.
std::vector<std::string> chosen_hosts(const CommandLine& args, Addresses addresses = Addresses::refused);

// Lists adapters of unknown hosts: in JSON, and as text lines that start with `prefix`.
void list_unidentified(Tool& tool, const Topology& topology, const std::vector<NodeIndex>& adapters,
                       std::string_view prefix = "");

}  // namespace diag::cli

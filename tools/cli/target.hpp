// The destination on a command line: a LID, a GUID, a directed route, or --node NAME.
#pragma once

#include "cli/tool.hpp"
#include "query/discover/by_name.hpp"

namespace diag::cli {

Options node_option();  // with --node-name-map
// --node, and those of -D, -L and -G whose letters are given.
Options target_options(std::string_view letters = "DLG");

Destination destination_named(Tool& tool, const std::string& name);

Notation notation_of(const CommandLine& args);
// From --node, or else from the operand at `index`, which is removed. None if there is neither.
std::optional<Destination> take_destination(Tool& tool, std::size_t index = 0);
Destination take_required_destination(Tool& tool, std::size_t index = 0);

// It fails, with what to use instead, if the port has no SMI.
Session& smi_session(Tool& tool, std::string_view instead);
Address address_of(Tool& tool, const Destination& destination);
Address smp_address_of(Tool& tool, const Destination& destination);

// "Lid 2" or "DR path slid 65535; dlid 65535; 0,1", as the stock tools name an address.
std::string stock_text(const Address& address);
// The same for a directed route that starts at a LID.
std::string stock_text(Lid start, const DirectedRoute& route, const LocalPort& local);
Record record_of(const Address& address);

}  // namespace diag::cli

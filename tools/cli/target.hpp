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

// A port on a command line: its number, or its label on a switch's front panel.
class PortOperand {
public:
    // It fails for a word that is neither, before anything is sent.
    explicit PortOperand(std::string_view word = "0", PortNumber least = 0);

    // For a label, the node is asked what it is.
    [[nodiscard]] PortNumber at(Tool& tool, const Address& address) const;
    [[nodiscard]] PortNumber on(const Node& node) const;

private:
    PortNumber number_ = 0;
    std::string label_;
};

// The nodes that a GUID, a LID or a name stands for. That of a chassis or a host may stand for several.
std::vector<NodeIndex> nodes_named(Tool& tool, const Topology& topology, const std::string& word);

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

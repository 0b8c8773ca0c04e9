// Devices and ports as a plan names them, to the fabric's and back.
#pragma once

#include <set>

#include "analysis/planes.hpp"
#include "model/hosts.hpp"
#include "model/panel.hpp"

namespace diag {

class PortNames {
public:
    PortNames(const Topology& topology, const NameMap& names, const Hosts& hosts);

    // The ports that may be meant: several for an adapter's planes or if the plan leaves the adapter open, and none if
    // the fabric has no such device. It fails if the name is ambiguous, or the device has no such port.
    [[nodiscard]] Result<std::vector<PortRef>> find(std::string_view device, std::string_view port) const;
    // The same on a switch, which may be a chassis of several nodes.
    [[nodiscard]] Result<std::vector<PortRef>> find_on_switch(NodeIndex node, std::string_view port) const;
    // The first node of a switch's chassis.
    [[nodiscard]] NodeIndex chassis_of(NodeIndex node) const { return chassis_members(node).front(); }

    [[nodiscard]] const Planes& planes() const { return planes_; }

    // What `find` takes back to this node: a name if one will do, and else its GUID.
    [[nodiscard]] std::string device_text(PortRef at) const;

private:
    using Nodes = std::vector<NodeIndex>;

    [[nodiscard]] Nodes chassis_members(NodeIndex node) const;
    [[nodiscard]] Nodes adapters_of(std::string_view host) const;
    [[nodiscard]] Nodes adapters_called(const Nodes& adapters, const std::string& word) const;
    [[nodiscard]] Result<std::vector<PortRef>> find_on_adapters(Nodes adapters, std::string_view port) const;

    const Topology& topology_;
    const NameMap& names_;
    const Hosts& hosts_;
    Planes planes_;
    std::unordered_map<std::string, Nodes> by_name_, by_short_name_;
    std::set<std::string> device_words_;  // "mlx5_0": what follows the host in the adapters' names
    std::set<NodeIndex> unidentified_;
};

// Whether the word could be a label on a front panel, such as 1/17/2 or sw7p2. A plain number is none.
bool is_port_label(std::string_view word);
// Whether the word is that port's number, or its label.
bool names_port(std::string_view word, Panel panel, PortNumber port);
// The port of this switch that has the label. It fails if there is none.
Result<PortNumber> port_labelled(const Node& node, std::string_view label);

// "Port 21", "Port 1/17/2" or "Blade 16_Port 2/20". The word keeps a spreadsheet from making a date of it.
std::string plan_port_text(const Node& node, PortNumber port);

// False for the links within a switch or a chassis.
bool is_outside_cable(const Topology& topology, PortRef at);

}  // namespace diag

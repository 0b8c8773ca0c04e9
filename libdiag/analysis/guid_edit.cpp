#include "analysis/guid_edit.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace diag {
namespace {

// A topology finds its nodes by GUID, so it is built anew around the changed one. The indices stay.
void set_node_guid(Topology& topology, NodeIndex index, Guid guid) {
    std::vector<Node> nodes = std::move(topology.nodes);
    nodes[index].info.write(NodeInfo::guid_field, guid.value);
    Topology renamed;
    for (Node& node : nodes) {
        const NodeIndex added = renamed.add_node(node.info).first;
        renamed.nodes[added] = std::move(node);
    }
    renamed.source = topology.source;
    renamed.origin = topology.origin;
    renamed.gaps = std::move(topology.gaps);
    renamed.lost_links = std::move(topology.lost_links);
    topology = std::move(renamed);
}

bool has_port_guid(const Node& node, Guid guid) { return std::ranges::count(node.ports, guid, &Port::guid) != 0; }

Result<std::size_t> edit_system_image(Topology& topology, const GuidEdit& edit) {
    std::size_t changed = 0;
    for (Node& node : topology.nodes) {
        if (node.info.system_image_guid() != edit.before) continue;
        node.info.write(NodeInfo::system_image_guid_field, edit.after.value);
        ++changed;
    }
    if (changed == 0) return Error{Cause::not_found, "no node has the system image GUID " + to_string(edit.before)};
    return changed;
}

Result<NodeIndex> node_to_edit(const Topology& topology, const GuidEdit& edit) {
    if (edit.kind == GuidEdit::Kind::port) {
        const auto index = topology.find(edit.node);
        if (!index) return Error{Cause::not_found, "no node has GUID " + to_string(edit.node)};
        if (edit.before && has_port_guid(topology.nodes[*index], edit.before)) return *index;
        return Error{Cause::not_found,
                     fmt::format("node {} has no port with GUID {}", to_string(edit.node), to_string(edit.before))};
    }
    const bool wants_switch = edit.kind == GuidEdit::Kind::switch_node;
    const auto index = topology.find(edit.before);
    if (index && topology.nodes[*index].info.type() == (wants_switch ? NodeType::switch_node : NodeType::adapter))
        return *index;
    return Error{Cause::not_found,
                 fmt::format("no {} has GUID {}", wants_switch ? "switch" : "adapter", to_string(edit.before))};
}

}  // namespace

Result<std::size_t> edit_guid(Topology& topology, const GuidEdit& edit) {
    if (edit.kind == GuidEdit::Kind::system_image) return edit_system_image(topology, edit);
    const auto index = node_to_edit(topology, edit);
    if (!index) return index.error();
    if (!edit.after) return Error{Cause::bad_input, "a node or a port cannot have GUID 0"};
    const bool is_of_port = edit.kind == GuidEdit::Kind::port;
    for (NodeIndex other = 0; other < topology.nodes.size() && edit.after != edit.before; ++other) {
        const Node& node = topology.nodes[other];
        // An adapter may share its GUID with one of its own ports.
        if (other == *index ? is_of_port && has_port_guid(node, edit.after)
                            : node.guid() == edit.after || has_port_guid(node, edit.after))
            return Error{Cause::bad_input, fmt::format("GUID {} is already in use, at node {}", to_string(edit.after),
                                                       to_string(node.guid()))};
    }

    Node& node = topology.nodes[*index];
    if (node.is_switch()) {
        node.ports[0].guid = edit.after;
    } else if (is_of_port) {
        for (Port& port : node.ports) {
            if (port.guid == edit.before) port.guid = edit.after;  // on each of its planes
        }
    }
    if (node.is_switch() || !is_of_port) set_node_guid(topology, *index, edit.after);
    return std::size_t{1};
}

}  // namespace diag

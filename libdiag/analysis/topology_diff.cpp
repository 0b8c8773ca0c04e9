#include "analysis/topology_diff.hpp"

#include "core/text.hpp"

namespace diag {
namespace {

// As printed, since saved text has lost the rest.
bool names_differ(const Node& one, const Node& other) {
    return one.description && other.description && printable(*one.description) != printable(*other.description);
}

bool far_ends_differ(const Topology& before, PortRef was, const Topology& after, PortRef is, DiffChecks checks) {
    const auto old_end = before.port(was).peer;
    const auto new_end = after.port(is).peer;
    if (!old_end || !new_end) return old_end.has_value() != new_end.has_value();
    const Node& old_peer = before.nodes[old_end->node];
    const Node& new_peer = after.nodes[new_end->node];
    if (old_peer.guid() != new_peer.guid() || old_peer.port_guid(old_end->port) != new_peer.port_guid(new_end->port))
        return true;
    // A cable that moved on the far switch shows there, unless it crossed with another from this node.
    if (old_end->port != new_end->port && old_end->port <= new_peer.port_count()) {
        const auto successor = new_peer.ports[old_end->port].peer;
        if (successor && successor->node == is.node) return true;
    }
    return (checks.lids && old_peer.lid(old_end->port) != new_peer.lid(new_end->port)) ||
           (checks.descriptions && names_differ(old_peer, new_peer));
}

bool states_differ(const Port& one, const Port& other) {
    return one.info && other.info ? one.info->state() != other.info->state() : one.is_linked() != other.is_linked();
}

NodeChange compare_node(const Topology& before, NodeIndex was, const Topology& after, NodeIndex is, DiffChecks checks) {
    const Node& old_node = before.nodes[was];
    const Node& new_node = after.nodes[is];
    NodeChange change{was, is};
    change.itself = old_node.port_count() != new_node.port_count() ||
                    (checks.lids && old_node.lid(0) != new_node.lid(0)) ||
                    (checks.descriptions && names_differ(old_node, new_node));

    for (PortNumber port = 1; port <= std::max(old_node.port_count(), new_node.port_count()); ++port) {
        const bool in_old = old_node.knows_port(port);
        const bool in_new = new_node.knows_port(port);
        bool differs = in_old != in_new && (checks.cables || checks.states);
        if (in_old && in_new) {
            differs = (checks.cables && far_ends_differ(before, {was, port}, after, {is, port}, checks)) ||
                      (checks.states && states_differ(old_node.ports[port], new_node.ports[port])) ||
                      (checks.lids && !old_node.is_switch() && old_node.lid(port) != new_node.lid(port));
        }
        if (differs) change.ports.push_back(port);
    }
    return change;
}

}  // namespace

std::vector<NodeChange> compare(const Topology& before, const Topology& after, DiffChecks checks) {
    std::vector<NodeChange> changes;
    for (NodeIndex was = 0; was < before.nodes.size(); ++was) {
        const auto is = after.find(before.nodes[was].guid());
        NodeChange change = is ? compare_node(before, was, after, *is, checks) : NodeChange{was};
        if (!is || change.itself || !change.ports.empty()) changes.push_back(std::move(change));
    }
    for (NodeIndex is = 0; is < after.nodes.size(); ++is) {
        if (!before.find(after.nodes[is].guid())) changes.push_back({.after = is});
    }
    return changes;
}

}  // namespace diag

// Saved fabrics as plans: nodes that were replaced since, and several files as one.
#include <set>

#include "analysis/plan_matching.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

class Successors {
public:
    Successors(const Topology& then, const Topology& now, const NameMap& names)
        : then_(then), now_(now), names_(names) {
        for (NodeIndex index = 0; index < then.nodes.size(); ++index) {
            if (const auto same = now.find(then.nodes[index].guid())) pair_up(index, *same);
        }
        follow_cables();
        // A whole pod may be new, with no old neighbour to go by.
        for (const auto& [was, is] : namesakes()) {
            if (found_.contains(was) || claimed_.contains(is) || !has_its_place(was, is)) continue;
            pair_up(was, is);
            follow_cables();
        }
    }

    [[nodiscard]] const std::map<NodeIndex, NodeIndex>& found() const { return found_; }

private:
    void pair_up(NodeIndex was, NodeIndex is) {
        found_[was] = is;
        claimed_.insert(is);
        waiting_.push_back(was);
    }

    // A name map may not know the new GUID yet, so the descriptions count too.
    [[nodiscard]] bool has_its_name(NodeIndex was, NodeIndex is) const {
        const Node& old_node = then_.nodes[was];
        const Node& new_node = now_.nodes[is];
        const auto is_same = [](const std::string& one, const std::string& other) {
            return !one.empty() && equals_any_case(printable(short_name(one)), printable(short_name(other)));
        };
        return old_node.info.type() == new_node.info.type() &&
               (is_same(names_.name_of(old_node), names_.name_of(new_node)) ||
                is_same(old_node.description.value_or(""), new_node.description.value_or("")));
    }

    // At least half of the cables that it has now lead where they did.
    [[nodiscard]] bool has_its_place(NodeIndex was, NodeIndex is) const {
        std::size_t cables = 0;
        std::size_t same = 0;
        for (PortNumber port = 1; port <= std::min(then_.nodes[was].port_count(), now_.nodes[is].port_count());
             ++port) {
            const auto old_peer = then_.port({was, port}).peer;
            const auto new_peer = now_.port({is, port}).peer;
            if (!old_peer || !new_peer) continue;
            const auto known = found_.find(old_peer->node);
            ++cables;
            if (old_peer->port == new_peer->port &&
                (known == found_.end() ? has_its_name(old_peer->node, new_peer->node)
                                       : known->second == new_peer->node))
                ++same;
        }
        return same != 0 && 2 * same >= cables;
    }

    void follow_cables() {
        while (!waiting_.empty()) {
            const NodeIndex was = waiting_.back();
            const NodeIndex is = found_.at(was);
            waiting_.pop_back();
            for (PortNumber port = 1; port <= std::min(then_.nodes[was].port_count(), now_.nodes[is].port_count());
                 ++port) {
                const auto old_peer = then_.port({was, port}).peer;
                const auto new_peer = now_.port({is, port}).peer;
                if (old_peer && new_peer && !found_.contains(old_peer->node) && !claimed_.contains(new_peer->node) &&
                    has_its_name(old_peer->node, new_peer->node) && has_its_place(old_peer->node, new_peer->node))
                    pair_up(old_peer->node, new_peer->node);
            }
        }
    }

    // The nodes whose name only one node had, and only one has.
    [[nodiscard]] std::vector<std::pair<NodeIndex, NodeIndex>> namesakes() const {
        std::map<std::string, std::array<std::vector<NodeIndex>, 2>> by_name;
        for (const Topology* topology : {&then_, &now_}) {
            for (NodeIndex index = 0; index < topology->nodes.size(); ++index)
                by_name[lower_case(names_.name_of(topology->nodes[index]))]
                    .at(topology == &now_ ? 1 : 0)
                    .push_back(index);
        }
        std::vector<std::pair<NodeIndex, NodeIndex>> pairs;
        for (const auto& [name, nodes] : by_name) {
            if (nodes[0].size() == 1 && nodes[1].size() == 1 && has_its_name(nodes[0][0], nodes[1][0]))
                pairs.emplace_back(nodes[0][0], nodes[1][0]);
        }
        return pairs;
    }

    const Topology &then_, &now_;
    const NameMap& names_;
    std::map<NodeIndex, NodeIndex> found_;
    std::set<NodeIndex> claimed_;
    std::vector<NodeIndex> waiting_;
};

}  // namespace

std::vector<Replacement> adopt_replacements(Topology& then, const Topology& now, const NameMap& names) {
    const Successors successors(then, now, names);
    std::vector<Replacement> replacements;
    Topology renewed;

    for (NodeIndex index = 0; index < then.nodes.size(); ++index) {
        Node node = then.nodes[index];
        const auto found = successors.found().find(index);
        if (found != successors.found().end() && now.nodes[found->second].guid() != node.guid()) {
            replacements.push_back({node.guid(), now.nodes[found->second].guid()});
            node.info.write(NodeInfo::guid_field, replacements.back().is.value);
        }
        renewed.add_node(node.info);
        renewed.nodes.back() = std::move(node);
    }

    renewed.source = then.source;
    renewed.sort();
    if (!replacements.empty()) then = std::move(renewed);
    return replacements;
}

void add_missing_parts(Topology& topology, const Topology& other) {
    std::vector<NodeIndex> own;
    for (const Node& node : other.nodes) {
        const auto [index, is_new] = topology.add_node(node.info);
        own.push_back(index);
        if (!is_new) continue;
        topology.nodes[index] = node;
        for (Port& port : topology.nodes[index].ports) port.peer.reset();
    }

    for (NodeIndex index = 0; index < other.nodes.size(); ++index) {
        for (PortNumber port = 1;
             port <= std::min(other.nodes[index].port_count(), topology.nodes[own[index]].port_count()); ++port) {
            const auto peer = other.port({index, port}).peer;
            const PortRef at{own[index], port};
            if (!peer || topology.port(at).peer || !topology.connect(at, {own[peer->node], peer->port})) continue;
            topology.port(at).rate = other.port({index, port}).rate;
            topology.port(*topology.port(at).peer).rate = other.port(*peer).rate;
        }
    }

    topology.sort();
}

}  // namespace diag

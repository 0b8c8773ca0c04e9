#include "formats/stand_in_guids.hpp"

#include <algorithm>

namespace diag {
namespace {

bool may_be_a_stand_in(const Node& node) {
    return node.info.vendor_id() == 0 && std::ranges::count(node.ports, node.guid(), &Port::guid) != 0;
}

}  // namespace

Topology with_node_guids_of(Topology reference, const Topology& fabric) {
    std::unordered_map<Guid, const Node*> owners;  // by port GUID
    for (const Node& node : fabric.nodes) {
        for (const Port& port : node.ports) {
            if (port.guid && !node.is_switch()) owners.emplace(port.guid, &node);
        }
    }

    Topology renamed;
    for (Node& node : reference.nodes) {
        const auto shared =
            std::ranges::find_if(node.ports, [&](const Port& port) { return owners.contains(port.guid); });
        const Node* same = node.is_switch() || shared == node.ports.end() ? nullptr : owners.at(shared->guid);
        if (same != nullptr && (may_be_a_stand_in(node) || may_be_a_stand_in(*same)) && !reference.find(same->guid()) &&
            !renamed.find(same->guid()))
            node.info.write(NodeInfo::guid_field, same->guid().value);
        const NodeIndex index = renamed.add_node(node.info).first;
        renamed.nodes[index] = std::move(node);
    }

    renamed.source = reference.source;
    renamed.origin = reference.origin;
    renamed.gaps = std::move(reference.gaps);
    renamed.lost_links = std::move(reference.lost_links);
    renamed.sort();
    return renamed;
}

}  // namespace diag

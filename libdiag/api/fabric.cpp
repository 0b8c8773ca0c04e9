#include "diag/fabric.hpp"

#include "api/state.hpp"
#include "core/output_file.hpp"
#include "formats/saved_snapshot.hpp"
#include "formats/topology_json.hpp"

namespace diag {
inline namespace v1 {
namespace {

FabricPort port_of(const Node& node, PortNumber number) {
    FabricPort entry;
    if (!node.knows_port(number)) return entry;
    const Port& port = node.ports[number];
    if (node.port_guid(number)) entry.guid = node.port_guid(number).value;
    if (node.lid(number).is_unicast()) entry.lid = node.lid(number).value;
    if (port.info) entry.state = name_of(std::min(port.info->state(), PortState::active));
    if (port.peer) entry.peer = {port.peer->node, port.peer->port};
    if (!port.is_linked()) return entry;
    entry.lanes = port.rate.lanes;
    entry.speed = name_of(port.rate.speed);
    if (port.rate.known()) entry.rate_gbps = port.rate.data_gbps();
    return entry;
}

FabricNode::Type type_of(const Node& node) {
    if (node.is_switch()) return FabricNode::Type::switch_node;
    return node.info.type() == NodeType::router ? FabricNode::Type::router : FabricNode::Type::adapter;
}

}  // namespace

Fabric::State::State(Topology found) : topology(std::move(found)) {
    for (const Node& node : topology.nodes) {
        FabricNode& entry =
            nodes.emplace_back(FabricNode{type_of(node), node.guid().value, node.description.value_or(""), {}});
        for (PortNumber number = 0; number <= node.port_count(); ++number) entry.ports.push_back(port_of(node, number));
    }
    for (const Gap& gap : topology.gaps)
        gaps.push_back({gap.node, gap.port, api::failure_of(describe(gap, topology, {}))});
}

Fabric Fabric::load(const std::string& path) {
    return Fabric(std::make_shared<State>(load_saved_topology(path).or_throw()));
}

void Fabric::save(const std::string& path) const { replace_file(path, to_topology_json(state_->topology)).or_throw(); }

const std::vector<FabricNode>& Fabric::nodes() const { return state_->nodes; }

const FabricNode* Fabric::find(std::uint64_t node_guid) const {
    const auto index = state_->topology.find({node_guid});
    return index ? &state_->nodes[*index] : nullptr;
}

const std::vector<FabricGap>& Fabric::gaps() const { return state_->gaps; }

}  // namespace v1
}  // namespace diag

#include "analysis/captured_names.hpp"

namespace diag {

void rename_ports(Snapshot& snapshot, const NameMap& names) {
    std::unordered_map<Guid, Guid> nodes;  // by the GUID of a port
    for (const FabricSnapshot& fabric : snapshot.fabrics) {
        for (const Node& node : fabric.topology.nodes) {
            for (PortNumber number = 1; number <= node.last_end_port(); ++number) {
                if (node.port_guid(number)) nodes.emplace(node.port_guid(number), node.guid());
            }
        }
    }

    const auto rename = [&](std::string& name, Guid node_guid) {
        if (const auto found = names.find(node_guid)) name = *found;
    };
    for (Activity& each : snapshot.activity) {
        if (each.port.id.is_local()) continue;
        PortFacts& facts = each.port.facts;
        const auto peer = nodes.find(facts.peer_guid);
        rename(facts.name, facts.node_guid);
        rename(facts.peer_name, peer == nodes.end() ? facts.peer_guid : peer->second);
    }

    for (Problem& problem : snapshot.counter_problems) rename(problem.node_name, problem.node_guid);
}

}  // namespace diag

#include "model/sample.hpp"

namespace diag {

PortId id_of(const Topology& topology, PortRef at) {
    const Node& node = topology.nodes[at.node];
    return {.guid = node.is_switch() ? node.guid() : topology.port(at).guid, .number = at.port};
}

PortSample describe_fabric_port(const Topology& topology, PortRef at, const NameMap& names) {
    const Node& node = topology.nodes[at.node];
    const Port& port = topology.port(at);
    const auto lid_of = [&](PortRef place) {
        const Lid lid = topology.end_port(place).lid.value_or(Lid{});
        return lid.is_unicast() ? lid : Lid{};
    };

    PortSample entry{.id = id_of(topology, at), .rate = port.rate};
    entry.facts = {node.info.type(),    node.guid(), entry.id.guid,
                   names.name_of(node), lid_of(at),  port.rate.data_gbps()};
    entry.facts.panel = panel_of(node);

    if (port.peer) {
        const Node& peer = topology.nodes[port.peer->node];
        entry.facts.peer_guid = id_of(topology, *port.peer).guid;
        entry.facts.peer_port = port.peer->port;
        entry.facts.peer_name = names.name_of(peer);
        entry.facts.peer_panel = panel_of(peer);
        entry.peer_type = peer.info.type();
        entry.peer_lid = lid_of(*port.peer);
    }
    return entry;
}

std::string_view name_of(PortSample::Outcome outcome) {
    return std::array<std::string_view, 3>{"read", "silent", "skipped"}.at(static_cast<std::size_t>(outcome));
}

std::string_view name_of(Problem::Part part) {
    return std::array<std::string_view, 4>{"local", "discovery", "switches", "adapters"}.at(
        static_cast<std::size_t>(part));
}

}  // namespace diag

#include "analysis/id_faults.hpp"

#include <map>

namespace diag {
namespace {

// The ports of a node that have an address of their own.
std::vector<PortRef> addressed_ports(const Topology& topology, NodeIndex index) {
    const Node& node = topology.nodes[index];
    if (node.is_switch()) return {PortRef{index, 0}};
    std::vector<PortRef> ports;
    for (PortNumber number = 1; number <= node.port_count(); ++number) {
        if (node.ports[number].is_linked() && !node.is_further_plane(number)) ports.push_back({index, number});
    }
    return ports;
}

class IdAuditor {
public:
    explicit IdAuditor(const Topology& topology) : topology_(topology) {}

    IdAudit run() && {
        for (const NodeType type : {NodeType::switch_node, NodeType::adapter, NodeType::router}) {
            for (NodeIndex index = 0; index < topology_.nodes.size(); ++index) {
                if (topology_.nodes[index].info.type() == type) check_node(index);
            }
        }
        for (const Gap& gap : topology_.gaps) {
            if (gap.kind != Gap::Kind::duplicate_guid) continue;
            audit_.faults.push_back({.kind = Kind::duplicate_node_guid,
                                     .at = {gap.node, gap.port.value_or(0)},
                                     .other = first_port_of(topology_.find(gap.claimed)),
                                     .guid = gap.claimed});
        }
        return std::move(audit_);
    }

private:
    using Kind = IdFault::Kind;

    [[nodiscard]] std::optional<PortRef> first_port_of(std::optional<NodeIndex> index) const {
        if (!index) return std::nullopt;
        const std::vector<PortRef> ports = addressed_ports(topology_, *index);
        return ports.empty() ? PortRef{*index, 0} : ports.front();
    }

    void check_node(NodeIndex index) {
        const Node& node = topology_.nodes[index];
        if (!node.guid()) audit_.faults.push_back({Kind::zero_guid, *first_port_of(index)});
        for (const PortRef at : addressed_ports(topology_, index)) {
            const Port& port = topology_.port(at);
            const Guid guid = node.port_guid(at.port);
            // Some files have no place for a port's GUID, so only a port that has answered is known to have 0.
            const bool knows_guid = guid || port.info;

            if (port.lid) check_lids(at, *port.lid, port.lmc.value_or(0));
            if (guid) check_port_guid(at, guid);
            if (!guid && knows_guid && node.guid()) audit_.faults.push_back({Kind::zero_guid, at});

            if (port.lid && knows_guid) {
                ++audit_.ports_checked;
            } else {
                audit_.unchecked.push_back(at);
            }
        }
    }

    void check_lids(PortRef at, Lid base, std::uint8_t lmc) {
        if (base.value == 0) return audit_.faults.push_back({Kind::zero_lid, at});
        bool reported = false;
        for (unsigned path = 0; path < 1U << lmc; ++path) {
            const Lid lid{static_cast<std::uint16_t>(base.value + path)};
            const auto [holder, is_first] = by_lid_.emplace(lid, at);
            if (!is_first && !std::exchange(reported, true))
                audit_.faults.push_back({Kind::duplicate_lid, at, holder->second, lid});
        }
    }

    void check_port_guid(PortRef at, Guid guid) {
        const auto [holder, is_first] = by_guid_.emplace(guid, at);
        if (!is_first) return audit_.faults.push_back({Kind::duplicate_port_guid, at, holder->second, {}, guid});
        if (const auto namesake = topology_.find(guid); namesake && *namesake != at.node)
            audit_.faults.push_back({Kind::port_guid_of_other_node, at, first_port_of(namesake), {}, guid});
    }

    const Topology& topology_;
    IdAudit audit_;
    std::map<Lid, PortRef> by_lid_;
    std::map<Guid, PortRef> by_guid_;
};

}  // namespace

std::string_view name_of(IdFault::Kind kind) {
    switch (kind) {
        case IdFault::Kind::zero_lid: return "zero_lid";
        case IdFault::Kind::zero_guid: return "zero_guid";
        case IdFault::Kind::duplicate_lid: return "duplicate_lid";
        case IdFault::Kind::duplicate_node_guid: return "duplicate_node_guid";
        case IdFault::Kind::duplicate_port_guid: return "duplicate_port_guid";
        case IdFault::Kind::port_guid_of_other_node: break;
    }
    return "port_guid_of_other_node";
}

IdAudit audit_ids(const Topology& topology) { return IdAuditor(topology).run(); }

}  // namespace diag

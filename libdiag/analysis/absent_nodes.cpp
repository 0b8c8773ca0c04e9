#include "analysis/absent_nodes.hpp"

#include "core/hash.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

// "gpu" for gpu07, as for gpu12.
std::string without_digits(std::string name) {
    std::erase_if(name, [](unsigned char c) { return std::isdigit(c) != 0; });
    return lower_case(name);
}

class AbsentNodes {
public:
    AbsentNodes(Topology& topology, const NameMap& names, const HostNamer& namer)
        : topology_(topology), namer_(namer), present_(static_cast<NodeIndex>(topology.nodes.size())) {
        for (NodeIndex index = 0; index < present_; ++index) {
            const Node& node = topology.nodes[index];
            if (node.is_switch()) switches_.emplace(names.name_of(node), index);
            if (!node.is_host_adapter() || !is_cabled({node.guid()})) continue;

            hosts_.insert(lower_case(namer.host_in(names.name_of(node))));
            adapters_.insert(names.name_of(node));
        }
    }

    void add(const KnownEnd& at_switch, const KnownEnd& other) {
        if (!at_switch.is_switch || !is_free(at_switch) ||
            !(other.is_switch ? is_free(other) : is_missed(other, at_switch)))
            return;

        // Two adapters of one name would both count as unidentified, unless that is only their host's.
        if (!other.is_switch && words_in(other.name).size() > 1 && !adapters_.insert(other.name).second) return;

        const PortRef one = port_for(at_switch);
        topology_.connect(one, port_for(other));
    }

private:
    // A switch that was replaced has kept its name.
    [[nodiscard]] std::optional<NodeIndex> find_switch(const KnownEnd& end) const {
        if (const auto found = topology_.find(end.guid_or_stand_in())) return found;
        if (switches_.count(end.name) != 1) return std::nullopt;
        return switches_.find(end.name)->second;
    }

    [[nodiscard]] bool is_free(const KnownEnd& end) const {
        const auto node = find_switch(end);
        if (!node || end.port == 0) return true;
        return end.port <= topology_.nodes[*node].port_count() && !topology_.port({*node, end.port}).peer;
    }

    [[nodiscard]] bool is_cabled(const KnownEnd& adapter) const {
        const auto node = topology_.find(adapter.node_guid);
        return node && std::ranges::any_of(topology_.nodes[*node].ports,
                                           [](const Port& port) { return port.peer.has_value(); });
    }

    // Of a host that is there, only the adapters on a switch that is down matter: they keep that switch in its group.
    [[nodiscard]] bool is_missed(const KnownEnd& adapter, const KnownEnd& its_switch) const {
        const std::string host = lower_case(namer_.host_in(adapter.name));
        if (host.empty() || is_cabled(adapter)) return false;
        return !hosts_.contains(host) || find_switch(its_switch).value_or(present_) >= present_;
    }

    NodeIndex add_stand_in(NodeType type, PortNumber ports, Guid guid, const std::string& name) {
        const NodeIndex index = topology_.add_node(NodeInfo::of(type, ports, guid)).first;
        topology_.nodes[index].description = name;
        return index;
    }

    PortRef port_for(const KnownEnd& end) {
        if (!end.is_switch) {
            if (const auto uncabled = topology_.find(end.node_guid))
                return {*uncabled, std::max<PortNumber>(end.port, 1)};

            const Guid unique{stable_hash(end.name) + topology_.nodes.size()};
            return {add_stand_in(NodeType::adapter, 1, unique, end.name), 1};
        }

        const auto found = find_switch(end);
        PortRef at{
            found ? *found : add_stand_in(NodeType::switch_node, max_port_number, end.guid_or_stand_in(), end.name),
            end.port};
        if (at.port != 0) return at;

        for (at.port = 1; at.port < topology_.nodes[at.node].port_count() && topology_.port(at).peer;) ++at.port;
        return at;
    }

    Topology& topology_;
    const HostNamer& namer_;
    NodeIndex present_;  // the stand-ins come after these
    std::multimap<std::string, NodeIndex> switches_;
    std::set<std::string> hosts_, adapters_;
};

}  // namespace

Guid KnownEnd::guid_or_stand_in() const { return node_guid ? node_guid : Guid{stable_hash(name)}; }

KnownCables cables_in(const Topology& topology, const NameMap& names) {
    const auto end_at = [&](PortRef at) {
        const Node& node = topology.nodes[at.node];
        return KnownEnd{node.guid(), names.name_of(node), at.port, node.is_switch(), node.port_guid(at.port)};
    };

    KnownCables cables;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        for (PortRef at{index, 1}; at.port <= topology.nodes[index].port_count(); ++at.port) {
            const auto peer = topology.port(at).peer;
            if (peer && at < *peer && !topology.is_inner_link(at)) cables.emplace_back(end_at(at), end_at(*peer));
        }
    }
    return cables;
}

KnownCables cables_in(const std::map<PortId, PortFacts>& ports) {
    const auto end_at = [](const PortId& id, const PortFacts& facts) {
        return KnownEnd{facts.node_guid, facts.name, id.number, facts.node_type == NodeType::switch_node, facts.guid};
    };

    // Both ends must agree, or one of them has had another cable since.
    KnownCables cables;
    for (const auto& [id, facts] : ports) {
        const auto peer = ports.find(facts.peer());
        if (peer != ports.end() && id < peer->first && peer->second.peer() == id)
            cables.emplace_back(end_at(id, facts), end_at(peer->first, peer->second));
    }
    return cables;
}

KnownCables cables_in(const Plan& plan, const Topology& topology, const NameMap& names, const HostNamer& namer) {
    std::set<std::string> switch_stems;
    std::set<std::string> host_stems;
    for (const Node& node : topology.nodes) {
        if (node.is_switch()) switch_stems.insert(without_digits(short_name(names.name_of(node))));
        if (node.is_host_adapter()) host_stems.insert(without_digits(namer.host_in(names.name_of(node))));
    }

    const auto end_at = [&](const PlanEnd& end) -> std::optional<KnownEnd> {
        if (const auto node = topology.find(end.node_guid))
            return KnownEnd{end.node_guid, names.name_of(topology.nodes[*node]), end.number,
                            topology.nodes[*node].is_switch()};

        const bool like_a_switch = switch_stems.contains(without_digits(short_name(end.device)));
        const bool like_a_host = host_stems.contains(without_digits(namer.host_in(end.device))) ||
                                 is_device_word(split(end.device, ' ').back()) || is_device_word(end.port);
        if (like_a_switch == like_a_host) return std::nullopt;
        return KnownEnd{.name = end.device, .is_switch = like_a_switch};
    };

    KnownCables cables;
    for (const PlanRow& row : plan.rows) {
        if (row.kind != PlanRow::Kind::cable || row.is_on_the_fabric()) continue;

        const auto from = end_at(row.from);
        const auto to = end_at(row.to);
        if (from && to) cables.emplace_back(*from, *to);
    }
    return cables;
}

void add_absent_nodes(Topology& topology, const KnownCables& cables, const NameMap& names, const HostNamer& namer) {
    AbsentNodes absent(topology, names, namer);
    for (const auto& [one, other] : cables) one.is_switch ? absent.add(one, other) : absent.add(other, one);

    // The groups of switches must not depend on which of them were down.
    topology.sort();
}

}  // namespace diag

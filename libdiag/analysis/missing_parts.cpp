#include "analysis/missing_parts.hpp"

namespace diag {
namespace {

bool has_room_for(const Topology& topology, const KnownEnd& end) {
    const auto node = topology.find(end.guid_or_stand_in());
    return !node || (end.port <= topology.nodes[*node].port_count() && !topology.port({*node, end.port}).peer);
}

KnownEnd far_end_of(const LostLink& link, const NameMap& names) {
    return {link.peer_guid, names.find(link.peer_guid).value_or(link.peer_description), link.peer_port,
            link.peer_is_switch};
}

KnownCables expected_cables(const Snapshot& snapshot, const FabricSnapshot& fabric) {
    const Topology& topology = fabric.topology;
    KnownCables cables;
    const auto add = [&](KnownCables more) { std::ranges::move(more, std::back_inserter(cables)); };

    for (const LostLink& link : topology.lost_links) {
        const Node& node = topology.nodes[link.at.node];
        if (link.peer_guid)
            add({{{node.guid(), "", link.at.port, node.is_switch()}, far_end_of(link, snapshot.names)}});
    }
    for (const Reference* reference : fabric.references()) add(cables_in(reference->topology, snapshot.names));
    for (const Plan& plan : fabric.plans)
        add(cables_in(plan, topology, snapshot.names, HostNamer(snapshot.host_pattern)));

    std::erase_if(cables, [&](const auto& cable) {
        return !has_room_for(topology, cable.first) || !has_room_for(topology, cable.second);
    });
    return cables;
}

// Those of `earlier` that lead to the missing ends of `cables`, also through further missing nodes.
KnownCables cables_behind(const KnownCables& cables, KnownCables earlier, const Topology& topology) {
    std::set<Guid> missing;
    const auto note = [&](const std::pair<KnownEnd, KnownEnd>& cable) {
        for (const Guid guid : {cable.first.node_guid, cable.second.node_guid}) {
            if (!topology.find(guid)) missing.insert(guid);
        }
    };
    std::ranges::for_each(cables, note);

    KnownCables found;
    for (std::size_t before = SIZE_MAX; before != found.size();) {
        before = found.size();
        std::erase_if(earlier, [&](const auto& cable) {
            if (!missing.contains(cable.first.node_guid) && !missing.contains(cable.second.node_guid)) return false;
            note(found.emplace_back(cable));
            return true;
        });
    }
    return found;
}

// A bundle knows only the names of what was behind a lost switch.
void add_named_adapters(KnownCables& cables, const Topology& topology, const NameMap& names) {
    std::set<std::string> known;
    for (const auto& [one, other] : cables) known.insert({one.name, other.name});

    for (const LostLink& link : topology.lost_links) {
        KnownEnd lost = far_end_of(link, names);
        lost.port = 0;
        for (const std::string& name : link.behind) {
            if (known.insert(name).second) cables.emplace_back(lost, KnownEnd{.name = name});
        }
    }
}

// Gives the ends without a number the ports after the known ones. It returns each node's highest port.
std::map<Guid, PortNumber> number_all_ends(KnownCables& cables, std::set<Socket>& unnumbered) {
    std::map<Guid, PortNumber> highest;
    for (const auto& [one, other] : cables) {
        for (const KnownEnd* end : {&one, &other})
            highest[end->guid_or_stand_in()] = std::max(highest[end->guid_or_stand_in()], end->port);
    }

    for (auto& [one, other] : cables) {
        for (KnownEnd* end : {&one, &other}) {
            PortNumber& last = highest[end->guid_or_stand_in()];
            if (end->port != 0 || last >= max_port_number) continue;

            end->port = ++last;
            if (end->is_switch) unnumbered.insert({end->guid_or_stand_in(), end->port});
        }
    }
    return highest;
}

}  // namespace

MissingParts missing_parts(const Snapshot& snapshot, const FabricSnapshot& fabric, const KnownCables& earlier) {
    MissingParts missing;
    for (const LostLink& link : fabric.topology.lost_links)
        missing.ports.insert({fabric.topology.nodes[link.at.node].guid(), link.at.port});

    const KnownCables expected = fabric.whole ? expected_cables(snapshot, fabric) : KnownCables();
    if (expected.empty()) return missing;

    KnownCables cables = cables_behind(expected, earlier, fabric.topology);
    cables.insert(cables.end(), expected.begin(), expected.end());
    add_named_adapters(cables, fabric.topology, snapshot.names);
    const std::map<Guid, PortNumber> highest = number_all_ends(cables, missing.unnumbered);

    Topology& topology = missing.topology.emplace(fabric.topology);
    const auto port_for = [&](const KnownEnd& end) {
        const Guid guid = end.guid_or_stand_in();
        const auto [index, is_new] = topology.add_node(
            NodeInfo::of(end.is_switch ? NodeType::switch_node : NodeType::adapter, highest.at(guid), guid));
        if (is_new) {
            missing.nodes.insert(guid);
            if (!end.node_guid) missing.made_up.insert(guid);
            topology.nodes[index].description = end.name;
        }

        if (missing.nodes.contains(guid) && !end.is_switch) topology.port({index, end.port}).guid = end.port_guid;
        missing.ports.insert({guid, end.port});
        return PortRef{index, end.port};
    };

    for (const auto& [one, other] : cables) {
        if (one.port == 0 || other.port == 0 || !has_room_for(topology, one) || !has_room_for(topology, other))
            continue;

        const PortRef at = port_for(one);
        topology.connect(at, port_for(other));
    }
    topology.sort();
    return missing;
}

}  // namespace diag

#include "analysis/changes.hpp"

namespace diag {
namespace {

Trait trait_of(const Node& node, const NameMap& names) { return {node.info.type(), names.name_of(node)}; }

Change change_at(Change::Kind kind, const Trait::Key& key, const Trait& trait) {
    return {kind,
            {.guid = key.guid, .number = key.port},
            {.node_type = trait.node_type, .guid = key.guid, .name = trait.name}};
}

// What it is called when a trait comes, and when it goes. Firmware does neither.
std::pair<Change::Kind, Change::Kind> coming_and_going(Trait::Kind kind) {
    using enum Change::Kind;
    if (kind == Trait::Kind::master) return {master_found, master_lost};
    if (kind == Trait::Kind::standby) return {standby_found, standby_lost};
    return {disabled, enabled};
}

Traits traits_of(const Snapshot& snapshot, const NameMap& names) {
    const FabricSnapshot& fabric = snapshot.fabrics[0];
    Traits traits;
    if (fabric.managers) add_managers(traits, fabric.topology, *fabric.managers, names);
    add_disabled_ports(traits, fabric.topology, names, [](Guid) { return true; });
    if (snapshot.cables) add_firmware(traits, fabric.topology, *snapshot.cables, names);
    return traits;
}

std::string serial_at(const Snapshot& snapshot, Guid node, PortNumber port) {
    const CableEnd* end = snapshot.cables ? snapshot.cables->find(node, "", port) : nullptr;
    return end != nullptr && end->module ? end->module->serial : "";
}

void compare_ports(const Snapshot& before, const Snapshot& after, const Node& was, NodeIndex index,
                   std::vector<Change>& changes) {
    const Topology& topology = after.fabrics[0].topology;
    const Node& node = topology.nodes[index];
    for (PortNumber number = 0; number <= std::min(node.port_count(), was.port_count()); ++number) {
        const auto add = [&](Change::Kind kind, double from, double to) {
            const PortSample port = describe_fabric_port(topology, {index, number}, after.names);
            changes.push_back({kind, port.id, port.facts, from, to});
        };

        const Lid old_lid = was.ports[number].lid.value_or(Lid{});
        const Lid lid = node.ports[number].lid.value_or(Lid{});
        if (old_lid.is_unicast() && lid.is_unicast() && old_lid != lid)
            add(Change::Kind::lid, old_lid.value, lid.value);

        const std::string old_serial = serial_at(before, node.guid(), number);
        const std::string serial = serial_at(after, node.guid(), number);
        if (!old_serial.empty() && !serial.empty() && old_serial != serial) add(Change::Kind::module, 0, 0);
    }
}

const UnicastTable* table_of(const FabricSnapshot& fabric, NodeIndex node) {
    return node < fabric.tables.size() && fabric.tables[node] ? &*fabric.tables[node] : nullptr;
}

}  // namespace

void add_managers(Traits& traits, const Topology& topology, const std::vector<SubnetManager>& managers,
                  const NameMap& names) {
    traits.known.insert({Trait::Kind::master, Trait::Kind::standby});

    // OpenSM asks a newcomer while that is still discovering, and keeps that answer until its next sweep.
    const bool has_master =
        std::ranges::any_of(managers, [](const SubnetManager& each) { return each.info && each.info->is_master(); });
    for (const auto& [at, info] : managers) {
        if (!info || !(info->is_master() || info->is_standby() || (info->is_discovering() && has_master))) continue;

        const Trait::Kind kind = info->is_master() ? Trait::Kind::master : Trait::Kind::standby;
        traits.all[{kind, id_of(topology, at).guid, at.port}] = trait_of(topology.nodes[at.node], names);
    }
}

void add_disabled_ports(Traits& traits, const Topology& topology, const NameMap& names,
                        const std::function<bool(Guid)>& is_wanted) {
    for (const Node& node : topology.nodes) {
        const auto lacks_settings = [](const Port& port) { return !port.info; };
        if (!node.is_switch() || !is_wanted(node.guid()) ||
            std::ranges::all_of(std::span(node.ports).subspan(1), lacks_settings))
            continue;

        traits.known.insert(Trait::Kind::disabled);
        traits.switches.insert(node.guid());
        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            if (node.ports[number].is_disabled())
                traits.all[{Trait::Kind::disabled, node.guid(), number}] = trait_of(node, names);
        }
    }
}

void add_firmware(Traits& traits, const Topology& topology, const CableSurvey& cables, const NameMap& names) {
    for (const Asic& asic : cables.asics) {
        const auto node = topology.find(asic.node_guid);
        if (!node || asic.firmware.empty()) continue;

        traits.known.insert(Trait::Kind::firmware);
        Trait& trait = traits.all[{Trait::Kind::firmware, asic.node_guid}] = trait_of(topology.nodes[*node], names);
        trait.firmware = asic.firmware;
    }
}

std::vector<Change> advance(Traits& last, const Traits& now) {
    std::vector<Change> changes;
    for (auto at = last.all.begin(); at != last.all.end();) {
        const Trait::Kind kind = at->first.kind;
        const bool is_seen = now.known.contains(kind) && kind != Trait::Kind::firmware &&
                             (kind != Trait::Kind::disabled || now.switches.contains(at->first.guid));
        const bool has_gone = is_seen && !now.all.contains(at->first);
        if (has_gone) changes.push_back(change_at(coming_and_going(kind).second, at->first, at->second));
        at = has_gone ? last.all.erase(at) : std::next(at);
    }

    for (const auto& [key, trait] : now.all) {
        const auto [entry, is_new] = last.all.try_emplace(key, trait);
        if (is_new && key.kind != Trait::Kind::firmware && last.known.contains(key.kind))
            changes.push_back(change_at(coming_and_going(key.kind).first, key, trait));

        if (entry->second.firmware != trait.firmware) {
            Change& change = changes.emplace_back(change_at(Change::Kind::firmware, key, trait));
            change.firmware_before = entry->second.firmware;
            change.firmware_after = trait.firmware;
        }
        entry->second = trait;
    }

    last.known.insert(now.known.begin(), now.known.end());
    return changes;
}

std::size_t count_moved_routes(const UnicastTable& before, const UnicastTable& after) {
    std::size_t moved = 0;
    for (std::size_t lid = 1; lid < std::min(before.size(), after.size()); ++lid) {
        const bool has_both = before[lid] != ForwardingBlock::no_route && after[lid] != ForwardingBlock::no_route;
        moved += has_both && before[lid] != after[lid] ? 1U : 0U;
    }
    return moved;
}

std::vector<Change> changes_between(const Snapshot& before, const Snapshot& after) {
    Traits traits = traits_of(before, after.names);
    std::vector<Change> changes = advance(traits, traits_of(after, after.names));

    const FabricSnapshot& then = before.fabrics[0];
    const FabricSnapshot& now = after.fabrics[0];
    std::size_t moved = 0;
    for (NodeIndex index = 0; index < now.topology.nodes.size(); ++index) {
        const auto was = then.topology.find(now.topology.nodes[index].guid());
        if (!was) continue;

        compare_ports(before, after, then.topology.nodes[*was], index, changes);
        if (table_of(then, *was) != nullptr && table_of(now, index) != nullptr)
            moved += count_moved_routes(*table_of(then, *was), *table_of(now, index));
    }

    if (moved != 0) changes.push_back({.kind = Change::Kind::routes, .after = static_cast<double>(moved)});
    return changes;
}

}  // namespace diag

#include "store/fabrics.hpp"

#include <fmt/format.h>

#include "analysis/changes.hpp"
#include "core/text.hpp"
#include "store/route_tables.hpp"

namespace diag {
namespace {

// Only those of the kinds in `wanted`.
Traits load_traits(Database& database, std::int64_t fabric, const std::set<Trait::Kind>& wanted) {
    Traits traits;
    Statement known = database.prepare("SELECT known_traits FROM fabric WHERE id = ?");
    const std::string kinds = known.with(fabric).next() ? known.text(0) : "";
    for (const std::string_view word : words_in(kinds)) {
        if (const auto kind = kind_named<Trait::Kind>(word)) traits.known.insert(*kind);
    }

    Statement rows =
        database.prepare("SELECT guid, number, node_type, name, firmware FROM trait WHERE fabric = ? AND kind = ?");
    for (const Trait::Kind kind : wanted) {
        for (rows.with(fabric, name_of(kind)); rows.next();)
            traits.all[{kind, rows.guid(0), rows.as<PortNumber>(1)}] = {parse_node_type(rows.text(2)), rows.text(3),
                                                                        rows.text(4)};
    }
    return traits;
}

void replace_traits(Database& database, std::int64_t fabric, const std::set<Trait::Kind>& kinds, const Traits& traits) {
    Statement forget = database.prepare("DELETE FROM trait WHERE fabric = ? AND kind = ?");
    for (const Trait::Kind kind : kinds) forget.with(fabric, name_of(kind)).run();

    Statement insert = database.prepare("INSERT INTO trait VALUES (?, ?, ?, ?, ?, ?, ?)");
    for (const auto& [key, trait] : traits.all)
        insert.with(fabric, name_of(key.kind), key.guid, key.port, name_of(trait.node_type), trait.name, trait.firmware)
            .run();

    std::vector<std::string> known;
    for (const Trait::Kind kind : traits.known) known.emplace_back(name_of(kind));
    database.prepare("UPDATE fabric SET known_traits = ? WHERE id = ?").with(join(known, " "), fabric).run();
}

}  // namespace

void Resemblance::add(const PortSample& port, std::int64_t fabric) {
    const bool is_switch = port.facts.node_type == NodeType::switch_node;
    ++(is_switch ? switch_ports_ : other_ports_);
    if (fabric != 0) ++(is_switch ? shared_[fabric].first : shared_[fabric].second);
}

// One host can be plugged into another fabric, and a small fabric's only switch can be replaced.
std::int64_t Resemblance::likeliest() const {
    if (shared_.empty()) return 0;

    const auto best = std::ranges::max_element(shared_, {}, [](const auto& entry) { return entry.second; });
    const auto [switch_ports, other_ports] = best->second;
    return switch_ports > 0 || 2 * other_ports > other_ports_ ? best->first : 0;
}

StoredFabric identify_fabric(Database& database, const SampledSubnet& subnet, const Resemblance& resemblance,
                             const std::vector<StoredFabric>& others) {
    std::map<std::int64_t, std::string> names;
    std::int64_t id = resemblance.likeliest();
    for (Statement rows = database.prepare("SELECT id, name, source FROM fabric"); rows.next();) {
        names[rows.integer(0)] = rows.text(1);
        if (resemblance.is_empty() && !subnet.source.empty() && rows.text(2) == subnet.source) id = rows.integer(0);
    }
    for (const StoredFabric& other : others) names[other.id] = other.name;

    if (id == 0 && resemblance.is_empty()) return {0, subnet.name};
    if (names.contains(id) && id != 0 && !subnet.is_named) return {id, names[id]};

    StoredFabric fabric{id, subnet.name, id == 0};
    if (fabric.is_new) fabric.id = names.empty() ? 1 : names.rbegin()->first + 1;

    const auto has_its_name = [&](const auto& entry) {
        return entry.first != fabric.id && entry.second == fabric.name;
    };
    if (fabric.name.empty() || std::ranges::any_of(names, has_its_name)) {
        if (subnet.is_named)
            fail({Cause::bad_input, "the history has another fabric that is called " + quote(fabric.name),
                  "Give this one a name of its own"});
        fabric.name += fmt::format("-{}", fabric.id);
    }
    return fabric;
}

std::set<Guid> unassigned_guids_around(Database& database, std::set<Guid> seeds) {
    std::multimap<Guid, Guid> neighbours;
    Statement rows = database.prepare(
        "SELECT DISTINCT port.guid, peer_guid FROM port JOIN link ON link.port = id"
        " WHERE fabric IS NULL AND port.guid NOT NULL AND peer_guid NOT NULL");
    while (rows.next()) neighbours.insert({{rows.guid(0), rows.guid(1)}, {rows.guid(1), rows.guid(0)}});

    for (std::vector<Guid> open(seeds.begin(), seeds.end()); !open.empty();) {
        const auto [first, last] = neighbours.equal_range(open.back());
        open.pop_back();
        for (auto next = first; next != last; ++next) {
            if (seeds.insert(next->second).second) open.push_back(next->second);
        }
    }
    return seeds;
}

void write_fabric(Database& database, const StoredFabric& fabric, const SampledSubnet& subnet) {
    if (fabric.is_new)
        database.prepare("INSERT INTO fabric (id, name) VALUES (?, ?)").with(fabric.id, fabric.name).run();

    // The source is where this fabric was seen last, and no other.
    database.prepare("UPDATE fabric SET source = NULL WHERE source = ? AND id != ?")
        .with(subnet.source, fabric.id)
        .run();
    database.prepare("UPDATE fabric SET name = ?, source = coalesce(?, source) WHERE id = ?")
        .with(fabric.name, subnet.source, fabric.id)
        .run();
}

void write_changes(Database& database, std::int64_t run, WallTime time, const StoredFabric& fabric,
                   const SampledSubnet& subnet) {
    const Traits before = load_traits(database, fabric.id, subnet.traits.known);
    Traits after = before;
    std::vector<Change> changes = advance(after, subnet.traits);
    if (after.all != before.all || after.known != before.known)
        replace_traits(database, fabric.id, subnet.traits.known, after);

    for (const auto& [key, trait] : subnet.traits.all) {
        if (subnet.has_restarted_manager && key.kind == Trait::Kind::master && before.all.contains(key))
            changes.push_back({Change::Kind::manager_restart,
                               {.guid = key.guid, .number = key.port},
                               {.node_type = trait.node_type, .name = trait.name}});
    }
    if (const std::size_t moved = write_route_tables(database, run, subnet); moved != 0)
        changes.push_back({.kind = Change::Kind::routes, .after = static_cast<double>(moved)});

    Statement insert = database.prepare("INSERT INTO change VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0))");
    for (const Change& each : changes) {
        insert
            .with(run, time.time_since_epoch().count(), fabric.id, name_of(each.kind), each.port.guid, each.port.number,
                  name_of(each.facts.node_type), each.facts.name, each.firmware_before, each.firmware_after, each.after)
            .run();
    }
}

}  // namespace diag

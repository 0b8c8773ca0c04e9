// What has changed in a history's time, and which cables there were.
#include "store/history_file.hpp"

namespace diag {
namespace {

std::optional<Change> change_in(const HistoryEvent& event) {
    using enum Change::Kind;
    Change change{.port = event.port.id, .facts = event.port.facts, .time = event.time};
    const auto as = [&](Change::Kind kind, double before = 0, double after = 0) {
        std::tie(change.kind, change.before, change.after) = std::tuple(kind, before, after);
        return change;
    };

    if (event.kind == "down") return as(link_down);
    if (event.kind == "up") return as(link_up);
    if (event.kind == "recabled") return as(recabled);
    if (event.kind == "replaced") return as(module);
    if (event.kind == "lid") return as(lid, event.before->lid.value, change.facts.lid.value);
    if (event.kind == "rate") return as(rate, event.before->rate_gbps, change.facts.rate_gbps);
    return std::nullopt;
}

}  // namespace

void HistoryFile::add_port_changes(std::vector<Change>& changes) {
    std::map<Guid, std::int64_t> fabrics;
    for (const auto& [row, port] : ports_) {
        if (!port.id.is_local()) fabrics[port.id.guid] = port.fabric;
    }

    for (const HistoryEvent& event : events().or_throw()) {
        auto change = change_in(event);
        if (!change) continue;

        change->fabric = fabric_of(fabrics[event.port.facts.guid]);
        changes.push_back(std::move(*change));
    }
}

// Those of the managers and the routes concern every port. The others count if their node is among the ports.
void HistoryFile::add_subnet_changes(std::vector<Change>& changes) {
    std::set<std::int64_t> fabrics;
    std::set<Guid> nodes;
    std::map<PortId, const StoredPort*> by_id;
    for (const auto& [row, port] : ports_) {
        fabrics.insert(port.fabric);
        by_id[port.id] = &port;
        if (port.only_toward.empty()) nodes.insert(port.links.back().facts.node_guid);
    }
    const bool is_narrowed = !filter_.nodes.empty() || !filter_.hosts.empty() || !filter_.port.empty();

    Statement rows = database_.prepare(
        "SELECT run, time_ms, fabric, kind, guid, number, node_type, name, firmware_before, firmware_after, routes "
        "FROM change");
    while (rows.next()) {
        const WallTime time = time_of(rows.integer(0), WallTime(milliseconds(rows.integer(1))));
        const auto kind = kind_named<Change::Kind>(rows.text(3));
        if (!kind || !in_window(time) || !fabrics.contains(rows.integer(2))) continue;

        Change change{.kind = *kind,
                      .port = {.guid = rows.guid(4), .number = rows.as<PortNumber>(5)},
                      .facts = {.node_type = parse_node_type(rows.text(6)), .guid = rows.guid(4), .name = rows.text(7)},
                      .after = rows.real(10),
                      .firmware_before = rows.text(8),
                      .firmware_after = rows.text(9),
                      .time = time,
                      .fabric = fabric_of(rows.integer(2))};

        const bool is_of_a_port = kind == Change::Kind::disabled || kind == Change::Kind::enabled;
        const auto port = is_of_a_port ? by_id.find(change.port) : by_id.end();
        if (port != by_id.end()) change.facts = port->second->link_at(rows.integer(0)).facts;

        const bool is_elsewhere =
            is_of_a_port ? port == by_id.end() : kind == Change::Kind::firmware && !nodes.contains(change.port.guid);
        if (!is_narrowed || !is_elsewhere) changes.push_back(std::move(change));
    }
}

Result<std::vector<Change>> HistoryFile::changes(ChangesOf which) {
    return reading([&] {
        std::vector<Change> all;
        if (which == ChangesOf::all) add_port_changes(all);
        if (database_.version() >= 3) add_subnet_changes(all);
        return all;
    });
}

void HistoryFile::add_cabling(PastCabling& cabling) {
    if (runs_.empty()) return;

    // A link that fails at the first run was there up to it.
    const std::int64_t first = run_before_.value_or(runs_.front()).id;
    for (const auto& [row, port] : ports_) {
        if (port.last_run < first || port.first_run > runs_.back().id) continue;

        const auto links =
            std::span(port.links).subspan(static_cast<std::size_t>(&port.link_at(first) - port.links.data()));
        for (const Link& link : links) {
            if (link.run <= runs_.back().id) cabling.add(port.id, link.facts);
        }
    }

    for (const HistoryEvent& event : events().or_throw()) {
        if (event.kind == "down") cabling.failed.insert(event.port.id);
    }
}

}  // namespace diag

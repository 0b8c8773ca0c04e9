#include "collect/snapshot_file.hpp"

#include <fmt/format.h>

#include "collect/snapshot_fields.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "fabric/formats/topology_json.hpp"

namespace diag {
namespace {

constexpr std::string_view snapshot_format = "fabric-diags snapshot 1";

struct SavedName {
    Guid guid{};
    std::string name{};
};

struct SavedManager {
    Guid node_guid{};
    PortNumber port = 0;
    std::optional<std::string> info{};  // SMInfo in hex
};

struct SavedTable {
    Guid node_guid{};
    std::string ports{};  // in hex, by LID
    std::optional<Error> error{};
};

void describe(auto& field, Is<SavedName> auto& name) {
    field("guid", name.guid);
    field("name", name.name);
}

void describe(auto& field, Is<SavedManager> auto& manager) {
    field("node_guid", manager.node_guid);
    field("port", manager.port);
    field("sm_info", manager.info);
}

void describe(auto& field, Is<SavedTable> auto& table) {
    field("node_guid", table.node_guid);
    field("ports", table.ports);
    field("error", table.error);
}

NodeIndex node_with(const Topology& topology, Guid guid) {
    const auto node = topology.find(guid);
    if (!node) fail({Cause::bad_input, "the fabric has no node " + to_string(guid)});
    return *node;
}

std::vector<std::uint8_t> bytes_in(const std::string& digits) {
    auto bytes = from_hex(digits);
    if (!bytes) reject_value("in hex");
    return std::move(*bytes);
}

Value managers_value(const FabricSnapshot& fabric) {
    if (!fabric.managers) return {};
    return Value::list_of(*fabric.managers, [&](const SubnetManager& manager) {
        SavedManager saved{fabric.topology.nodes[manager.at.node].guid(), manager.at.port};
        if (manager.info) {
            SMInfo info = *manager.info;
            info.write(SMInfo::sm_key_field, 0);
            saved.info = to_hex(info.bytes);
        }
        return pack(saved);
    });
}

void read_managers(const Value& record, FabricSnapshot& fabric) {
    std::optional<std::vector<SavedManager>> managers;
    unpack_field(record, "managers", managers);
    if (!managers) return;
    fabric.managers.emplace();
    for (const SavedManager& saved : *managers) {
        const PortRef at{node_with(fabric.topology, saved.node_guid), saved.port};
        if (at.port > fabric.topology.nodes[at.node].port_count())
            fail({Cause::bad_input, "a subnet manager is at a port that the fabric does not have"});
        fabric.managers->push_back(
            {at, saved.info ? std::optional(decode<SMInfo>(bytes_in(*saved.info))) : std::nullopt});
    }
}

Value tables_value(const FabricSnapshot& fabric) {
    if (fabric.tables.empty()) return {};
    std::vector<SavedTable> tables;
    for (NodeIndex node = 0; node < fabric.tables.size(); ++node) {
        const Result<UnicastTable>& table = fabric.tables[node];
        const Guid guid = fabric.topology.nodes[node].guid();
        if (!table) tables.push_back({guid, "", table.error()});
        if (table && !table->empty()) tables.push_back({guid, to_hex(*table)});
    }
    return pack(tables);
}

void read_tables(const Value& record, FabricSnapshot& fabric) {
    std::optional<std::vector<SavedTable>> tables;
    unpack_field(record, "forwarding_tables", tables);
    if (!tables) return;
    fabric.tables.assign(fabric.topology.nodes.size(), UnicastTable());
    for (const SavedTable& saved : *tables)
        fabric.tables[node_with(fabric.topology, saved.node_guid)] =
            saved.error ? Result<UnicastTable>(*saved.error) : bytes_in(saved.ports);
}

void check_plans(const FabricSnapshot& fabric) {
    for (const Replacement& each : fabric.replaced) node_with(fabric.topology, each.is);
    for (const Plan& plan : fabric.plans) {
        for (const PlanRow& row : plan.rows) {
            for (const PlanEnd* end : {&row.from, &row.to}) {
                if (end->node_guid &&
                    (end->number == 0 ||
                     end->number > fabric.topology.nodes[node_with(fabric.topology, end->node_guid)].port_count()))
                    fail({Cause::bad_input, "a plan is matched to a port that the fabric does not have"});
            }
        }
    }
}

std::optional<Reference> reference_in(const Value& record, std::string_view name) {
    const Value* topology = record.find(name);
    if (topology == nullptr) return std::nullopt;
    return Reference{topology_in(*topology, name).or_throw()};
}

}  // namespace

std::string_view name_of(PortSample::Outcome outcome) {
    return std::array<std::string_view, 3>{"read", "silent", "skipped"}.at(static_cast<std::size_t>(outcome));
}

std::string_view name_of(Problem::Part part) {
    return std::array<std::string_view, 4>{"local", "discovery", "switches", "adapters"}.at(
        static_cast<std::size_t>(part));
}

Value to_value(const NameMap& names) {
    std::vector<SavedName> saved;
    for (const auto& [guid, name] : names.all()) saved.push_back({guid, name});
    std::ranges::sort(saved, {}, &SavedName::guid);
    return pack(saved);
}

void from_value(const Value& value, NameMap& names) {
    std::vector<SavedName> saved;
    unpack(value, saved);
    for (SavedName& each : saved) names.add(each.guid, std::move(each.name));
}

Value to_value(const FabricSnapshot& fabric) {
    Record record{{"whole", fabric.whole}, {"job", pack(fabric.job)}, {"managers", managers_value(fabric)}};
    record.push_back({"topology", saved_record_of(fabric.topology, {})});
    if (fabric.expected) record.push_back({"expected", saved_record_of(fabric.expected->topology, {})});
    if (fabric.remembered) record.push_back({"remembered", saved_record_of(fabric.remembered->topology, {})});
    record.push_back({"forwarding_tables", tables_value(fabric)});
    record.push_back({"adaptive_switches", pack(fabric.adaptive)});
    record.push_back({"locked_nodes", pack(fabric.locked)});
    record.push_back({"sa_answers", fabric.sa_answers});
    record.push_back({"one_plane", fabric.one_plane});
    record.push_back({"plans", pack(fabric.plans)});
    record.push_back({"replaced", pack(fabric.replaced)});
    return record;
}

void from_value(const Value& value, FabricSnapshot& fabric) {
    auto seen = reference_in(value, "topology");
    if (!seen) fail({Cause::bad_input, "a fabric has no topology"});
    fabric.topology = std::move(seen->topology);
    fabric.expected = reference_in(value, "expected");
    fabric.remembered = reference_in(value, "remembered");
    unpack_field(value, "whole", fabric.whole);
    unpack_field(value, "job", fabric.job);
    unpack_field(value, "adaptive_switches", fabric.adaptive);
    unpack_field(value, "locked_nodes", fabric.locked);
    unpack_field(value, "sa_answers", fabric.sa_answers);
    unpack_field(value, "one_plane", fabric.one_plane);
    unpack_field(value, "plans", fabric.plans);
    unpack_field(value, "replaced", fabric.replaced);
    check_plans(fabric);
    read_managers(value, fabric);
    read_tables(value, fabric);
    if (!fabric.job.empty() && (fabric.tables.empty() || !fabric.whole))
        fail({Cause::bad_input, "a job needs the whole fabric with its forwarding tables"});
}

Value to_value(const CounterSet& counters) {
    Record record;
    for (const CounterSpec& spec : all_counters()) {
        const auto reading = counters[spec.id];
        if (!reading) continue;
        // Defaults are left out: these records are most of a large file.
        record.push_back(
            {std::string(spec.name), Record{{"raw", reading->raw},
                                            {"width_bits", reading->width == 64 ? Value() : Value(reading->width)},
                                            {"scale", reading->scale == 1 ? Value() : Value(reading->scale)}}});
    }
    return record;
}

void from_value(const Value& value, CounterSet& counters) {
    for (const CounterSpec& spec : all_counters()) {
        std::optional<Reading> reading;
        unpack_field(value, spec.name, reading);
        if (reading && reading->scale == 0) reject_value("a reading: its scale is 0");
        if (reading) counters.set(spec.id, *reading);
    }
}

Value to_value(const Growths& growths) {
    Record record;
    for (const CounterSpec& spec : all_counters()) {
        const auto& growth = growths.at(static_cast<std::size_t>(spec.id));
        if (!growth) continue;
        record.push_back({std::string(spec.name), Record{{"amount", growth->amount},
                                                         {"reset", unless_zero(growth->reset)},
                                                         {"saturated", unless_zero(growth->saturated)}}});
    }
    return record;
}

void from_value(const Value& value, Growths& growths) {
    for (const CounterSpec& spec : all_counters())
        unpack_field(value, spec.name, growths.at(static_cast<std::size_t>(spec.id)));
}

std::string to_snapshot_file(const Snapshot& snapshot) {
    Record record{{"format", snapshot_format}};
    const auto field = [&](const char* name, const auto& member) { record.push_back({name, pack(member)}); };
    describe(field, snapshot);
    return to_json(std::move(record), JsonLayout::one_line);
}

Result<Snapshot> parse_snapshot(std::string_view content, std::string_view file) {
    auto parsed = capture([&] {
        const Value document = parse_json(normalize_text(content)).or_throw();
        std::string format;
        unpack_field(document, "format", format);
        if (format != snapshot_format)
            fail({Cause::bad_input,
                  fmt::format("its \"format\" is not {}, the one that this version reads", quote(snapshot_format))});
        Snapshot snapshot;
        unpack(document, snapshot);
        derive(snapshot).or_throw();
        return snapshot;
    });
    if (!parsed) return parsed.error().in(file);
    return parsed;
}

}  // namespace diag

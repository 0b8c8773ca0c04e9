#include "formats/bundle/snapshot_values.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "formats/topology_json.hpp"

namespace diag {
namespace {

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

constexpr void describe(auto& field, Type<SavedName> /*type*/) {
    field("guid", &SavedName::guid);
    field("name", &SavedName::name);
}

constexpr void describe(auto& field, Type<SavedManager> /*type*/) {
    field("node_guid", &SavedManager::node_guid);
    field("port", &SavedManager::port);
    field("sm_info", &SavedManager::info);
}

constexpr void describe(auto& field, Type<SavedTable> /*type*/) {
    field("node_guid", &SavedTable::node_guid);
    field("ports", &SavedTable::ports);
    field("error", &SavedTable::error);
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

}  // namespace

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

Value to_value(const Reference& reference) { return saved_record_of(reference.topology, {}); }

void from_value(const Value& value, Reference& reference) {
    reference.topology = topology_in(value, "its topology").or_throw();
}

Value to_value(const FabricSnapshot& fabric) {
    Record record = pack_fields(fabric);
    record.push_back({"managers", managers_value(fabric)});
    record.push_back({"topology", saved_record_of(fabric.topology, {})});
    record.push_back({"forwarding_tables", tables_value(fabric)});
    return record;
}

void from_value(const Value& value, FabricSnapshot& fabric) {
    const Value* topology = value.find("topology");
    if (topology == nullptr) fail({Cause::bad_input, "a fabric has no topology"});
    fabric.topology = topology_in(*topology, "topology").or_throw();

    unpack_fields(value, fabric);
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

}  // namespace diag

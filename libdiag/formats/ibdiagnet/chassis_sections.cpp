// POWER_SUPPLIES, FANS_SPEED, FANS_THRESHOLDS, TEMPERATURE_SENSORS, SYSTEM_GENERAL_INFORMATION and PORT_HIERARCHY_INFO.
#include "core/text.hpp"
#include "formats/ibdiagnet/sections.hpp"
#include "model/panel.hpp"

namespace diag::ibdiagnet {
namespace {

using AsicsByNode = std::map<NodeIndex, Asic>;

constexpr std::uint64_t most_parts = 255;  // of one kind in a switch

void read_supplies(Table table, const Topology& topology, AsicsByNode& asics) {
    const Column number = table.needed_column("PSUIndex");
    const auto says = [&](std::string_view key, std::string_view word) {
        return equals_any_case(table.value_of(key), word);
    };

    while (table.next()) {
        // A row that tells neither is no evidence.
        const bool is_absent = says("ispresent", "no");
        if (!is_absent && table.value_of("dcstate").empty()) continue;

        const bool failed =
            !is_absent && (says("dcstate", "error") || says("alertstate", "yes") || says("fanstate", "error"));
        asics[table.node(topology)].supplies.push_back(
            {static_cast<unsigned>(table.needed_number(number, most_parts)), !is_absent, failed});
    }
}

void read_fans(Table speeds, Table limits, const Topology& topology, AsicsByNode& asics) {
    std::map<std::pair<NodeIndex, std::uint64_t>, std::optional<std::uint64_t>> least;
    while (limits.next())
        least[{limits.node(topology), limits.needed_number(limits.column("SensorIndex"))}] =
            limits.number(limits.column("MinSpeed"));

    const Column number = speeds.needed_column("SensorIndex");
    const Column speed = speeds.needed_column("FanSpeed");
    while (speeds.next()) {
        const NodeIndex node = speeds.node(topology);
        const auto fan = static_cast<unsigned>(speeds.needed_number(number, most_parts));
        if (const auto rpm = speeds.number(speed)) asics[node].fans.push_back({fan, *rpm, least[{node, fan}]});
    }
}

// Sensor 0 is the ASIC's own.
void read_sensors(Table table, const Topology& topology, AsicsByNode& asics) {
    const auto celsius_in = [&](std::string_view key) -> std::optional<double> {
        const std::string_view text = table.value_of(key);
        const auto whole = parse_decimal(text.substr(0, text.find_first_of(".C")));
        return whole > 0U && whole < 200U ? std::optional(static_cast<double>(*whole)) : std::nullopt;
    };

    const Column sensor = table.needed_column("SensorIndex");
    while (table.next()) {
        if (table.number(sensor) != 0U || !celsius_in("temperature")) continue;

        Asic& asic = asics[table.node(topology)];
        asic.celsius = celsius_in("temperature");
        asic.most_celsius = celsius_in("highthreshold");
    }
}

void read_products(Table table, const Topology& topology, AsicsByNode& asics) {
    constexpr std::size_t longest = 64;
    while (table.next()) {
        Asic& asic = asics[table.node(topology)];
        asic.product = trim(table.value_of("productname").substr(0, longest));
        asic.part = trim(table.value_of("partnumber").substr(0, longest));
        asic.serial = trim(table.value_of("serialnumber").substr(0, longest));
    }
}

}  // namespace

void add_chassis(CableReadings& readings, const Database& database, const Topology& topology) {
    AsicsByNode asics = readings.asics;
    read_supplies(database.table("POWER_SUPPLIES"), topology, asics);
    read_fans(database.table("FANS_SPEED"), database.table("FANS_THRESHOLDS"), topology, asics);
    read_sensors(database.table("TEMPERATURE_SENSORS"), topology, asics);
    read_products(database.table("SYSTEM_GENERAL_INFORMATION"), topology, asics);
    readings.asics = std::move(asics);
}

void add_labels(Topology& topology, const Database& database) {
    std::map<NodeIndex, std::map<PortNumber, std::string>> labels;
    for (Table table = database.table("PORT_HIERARCHY_INFO"); table.next();) {
        const PortRef at = table.port(topology);
        if (const std::string_view label = table.value_of("label"); !label.empty()) labels[at.node][at.port] = label;
    }

    for (const auto& [node, own] : labels) {
        if (topology.nodes[node].is_switch()) state_panel(topology.nodes[node], own);
    }
}

}  // namespace diag::ibdiagnet

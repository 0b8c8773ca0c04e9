// NODES_INFO, TEMP_SENSING, CABLE_INFO, PHY_DB16 and the FEC modes, with the .cables file beside them.
#include <fmt/format.h>

#include "analysis/planes.hpp"
#include "core/text.hpp"
#include "formats/ibdiagnet/modules.hpp"

namespace diag::ibdiagnet {
namespace {

using Asics = std::map<NodeIndex, Asic>;
using Ends = std::map<PortRef, CableEnd>;

void read_firmware(Table table, const Topology& topology, Asics& asics) {
    using Version = std::array<Column, 3>;
    const std::array<Version, 2> versions{
        Version{table.column("FWInfo_Extended_Major"), table.column("FWInfo_Extended_Minor"),
                table.column("FWInfo_Extended_SubMinor")},
        Version{table.column("FWInfo_Major"), table.column("FWInfo_Minor"), table.column("FWInfo_SubMinor")}};
    const Column technology = table.column("HWInfo_technology");

    while (table.next()) {
        Asic& asic = asics[table.node(topology)];
        for (const auto& [major, minor, sub_minor] : versions) {
            if (asic.firmware.empty() && table.number(major) > 0U && table.number(minor) && table.number(sub_minor))
                asic.firmware =
                    fmt::format("{}.{}.{:04}", *table.number(major), *table.number(minor), *table.number(sub_minor));
        }
        if (const auto psid = table.value_of("fwinfo_psid"); !psid.empty() && !equals_any_case(psid, "unknown"))
            asic.psid = psid.substr(0, 64);
        if (const auto process = table.number(technology); process == 3U || process == 4U)
            asic.process_nm = process == 3U ? 16 : 7;
    }
}

void read_temperatures(Table table, const Topology& topology, Asics& asics) {
    const Column celsius = table.column("CurrentTemperature");
    while (table.next()) {
        if (const auto value = table.number(celsius); value > 0U && value < 200U)
            asics[table.node(topology)].celsius = static_cast<double>(*value);
    }
}

void read_modules(Table table, const Topology& topology, Ends& ends) {
    while (table.next()) {
        const PortRef at = table.port(topology);
        if (at.port == 0) continue;
        auto module =
            module_from([&](std::string_view key) { return table.value_of(key); }, topology.nodes[at.node], at.port);
        if (module) ends[at].module = std::move(module);
    }
}

// The section is the register PPCNT's group 0x16, with its fields numbered in their order.
void read_error_rates(Table table, const Topology& topology, Ends& ends) {
    const std::array<Column, 6> fields{table.column("field12"), table.column("field13"), table.column("field14"),
                                       table.column("field15"), table.column("field16"), table.column("field17")};
    const auto rate = [&](std::size_t first) -> std::optional<double> {
        const auto coefficient = table.number(fields.at(first));
        const auto magnitude = table.number(fields.at(first + 1));
        if (!coefficient || !magnitude || *coefficient > 15 || *magnitude == 0 || *magnitude > 255) return std::nullopt;
        return *magnitude == 255 ? 0 : static_cast<double>(*coefficient) / std::pow(10, *magnitude);
    };
    while (table.next()) {
        const PortRef at = table.port(topology);
        const BitErrorRates ber{rate(0), rate(2), rate(4)};
        if (at.port != 0 && topology.port(at).is_linked() && (ber.raw || ber.effective || ber.symbol))
            ends[at].ber = ber;
    }
}

void read_fec(Table table, const Topology& topology, Ends& ends) {
    const Column mode = table.column("FECActv");
    const Column retransmission = table.column("RetransActv");
    while (mode && !ends.empty() && table.next()) {
        const auto end = ends.find(table.port(topology));
        if (end == ends.end() || end->second.fec || !topology.port(end->first).is_linked()) continue;
        if (const auto number = table.number(mode))
            end->second.fec = fec_of(*number, table.number(retransmission) > 0U, topology.port(end->first).rate.speed);
    }
}

}  // namespace

std::optional<unsigned> fec_of(std::uint64_t mode, bool retransmits, Speed speed) {
    if (mode == 13 || (mode == 4 && retransmits)) return 12;
    // From NDR on, the low-latency code is interleaved: NVIDIA's limits have no other for it.
    if (mode == 14 || (mode == 3 && retransmits)) return speed >= Speed::ndr ? 14 : 13;
    if (mode == 4) return 7;
    return mode <= 3 ? std::optional(static_cast<unsigned>(mode)) : std::nullopt;
}

CableReadings read_cables(const Database& database, const Topology& topology) {
    CableReadings readings;
    for (const char* name : {"NODES_INFO", "GENERAL_INFO_SMP"})
        read_firmware(database.table(name), topology, readings.asics);
    read_temperatures(database.table("TEMP_SENSING"), topology, readings.asics);

    read_modules(database.table("CABLE_INFO"), topology, readings.ends);
    read_error_rates(database.table("PHY_DB16"), topology, readings.ends);
    return readings;
}

void add_fec_modes(CableReadings& readings, const Database& database, const Topology& topology) {
    for (const char* name : {"PORTS", "FEC_MODE"}) read_fec(database.table(name), topology, readings.ends);
}

// Where the database knows the module, a block must have its serial number. It then only adds the lanes, which the
// database has without a unit.
void add_modules(CableReadings& readings, SideFile cables, const Topology& topology) {
    const PortFinder ports(topology);
    std::map<PortRef, Module> modules;
    for_each_block(cables, ':', [&](const PortBlock& block) {
        const auto at = ports.find(block.port_guid, block.port, block.lid);
        const auto value_of = [&](std::string_view key) { return block.value_of(key); };
        if (auto module = at ? module_from(value_of, topology.nodes[at->node], at->port) : std::nullopt)
            modules.emplace(*at, std::move(*module));
    });

    for (auto& [at, module] : modules) {
        std::optional<Module>& known = readings.ends[at].module;
        if (!known) {
            known = std::move(module);
        } else if (known->serial == module.serial && known->lanes.empty()) {
            known->lanes = std::move(module.lanes);
            known->in_whole_dbm = module.in_whole_dbm;
            if (!known->receive_bounds.low) known->receive_bounds = module.receive_bounds;
            if (!known->transmit_bounds.low) known->transmit_bounds = module.transmit_bounds;
        }
    }
}

CableSurvey CableReadings::to_survey(const Topology& topology) && {
    // The topology is sorted, so these are too.
    CableSurvey survey;
    for (auto& [index, asic] : asics) {
        asic.node_guid = topology.nodes[index].guid();
        survey.asics.push_back(std::move(asic));
    }

    survey.ends.reserve(ends.size());
    while (!ends.empty()) {
        auto entry = ends.extract(ends.begin());
        if (topology.is_inner_link(entry.key())) continue;
        entry.mapped().node_guid = topology.nodes[entry.key().node].guid();
        entry.mapped().port = entry.key().port;
        survey.ends.push_back(std::move(entry.mapped()));
    }

    merge_planes(survey, topology);
    return survey;
}

}  // namespace diag::ibdiagnet

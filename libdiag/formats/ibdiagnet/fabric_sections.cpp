// NODES, PORTS, SWITCHES, LINKS, SM_INFO and AR_INFO, put back into the attributes that they were printed from.
#include <fmt/format.h>

#include "core/text.hpp"
#include "formats/ibdiagnet/sections.hpp"
#include "formats/saved_topology.hpp"

namespace diag::ibdiagnet {
namespace {

struct Place {
    std::string_view column;
    Field field;
    bool is_needed = false;  // a check would pass for lack of it
};

// clang-format off
constexpr auto node_places = std::to_array<Place>({
    {"BaseVersion", NodeInfo::base_version_field}, {"ClassVersion", NodeInfo::class_version_field},
    {"NodeType", NodeInfo::type_field, true}, {"NumPorts", NodeInfo::port_count_field, true},
    {"SystemImageGUID", NodeInfo::system_image_guid_field}, {"NodeGUID", NodeInfo::guid_field, true},
    {"PortGUID", NodeInfo::port_guid_field}, {"PartitionCap", NodeInfo::partition_cap_field},
    {"DeviceID", NodeInfo::device_id_field}, {"revision", {256, 32}},
    {"LocalPortNum", NodeInfo::local_port_field}, {"VendorID", NodeInfo::vendor_id_field},
});

// The column MKey is never looked at.
constexpr auto port_places = std::to_array<Place>({
    {"GIDPrfx", PortInfo::subnet_prefix_field}, {"LID", PortInfo::lid_field, true}, {"MSMLID", PortInfo::sm_lid_field},
    {"CapMsk", PortInfo::capability_mask_field, true}, {"DiagCode", {192, 16}}, {"M_KeyLeasePeriod", {208, 16}},
    {"LocalPortNum", PortInfo::local_port_field}, {"LinkWidthEn", PortInfo::width_enabled_field, true},
    {"LinkWidthSup", PortInfo::width_supported_field, true}, {"LinkWidthActv", PortInfo::width_active_field, true},
    {"PortState", PortInfo::state_field, true}, {"PortPhyState", PortInfo::physical_state_field, true},
    {"LinkDownDefState", {268, 4}}, {"MKeyProtBits", PortInfo::m_key_protection_field}, {"LMC", PortInfo::lmc_field},
    {"NMTU", PortInfo::neighbour_mtu_field, true}, {"MSMSL", {292, 4}}, {"VLCap", PortInfo::vl_cap_field},
    {"InitType", {300, 4}}, {"VLHighLimit", {304, 8}}, {"VLArbHighCap", {312, 8}}, {"VLArbLowCap", {320, 8}},
    {"InitTypeReply", {328, 4}}, {"MTUCap", PortInfo::mtu_cap_field, true}, {"VLStallCnt", PortInfo::vl_stall_field},
    {"HoQLife", PortInfo::hoq_life_field}, {"OpVLs", {344, 4}}, {"PartEnfInb", {348, 1}}, {"PartEnfOutb", {349, 1}},
    {"FilterRawInb", {350, 1}}, {"FilterRawOutb", {351, 1}}, {"MKeyViolations", {352, 16}},
    {"PKeyViolations", {368, 16}}, {"QKeyViolations", {384, 16}}, {"GUIDCap", {400, 8}}, {"ClientReregister", {408, 1}},
    {"MulticastPKeyTrapSuppressionEnabled", {409, 2}}, {"SubnTmo", {411, 5}}, {"RespTimeValue", {419, 5}},
    {"LocalPhyError", {424, 4}}, {"OverrunErrs", {428, 4}}, {"MaxCreditHint", {432, 16}},
    {"LinkRoundTripLatency", {456, 24}}, {"CapMsk2", PortInfo::capability_mask2_field},
});

constexpr auto switch_places = std::to_array<Place>({
    {"LinearFDBCap", SwitchInfo::linear_capacity_field}, {"RandomFDBCap", SwitchInfo::random_capacity_field},
    {"MCastFDBCap", SwitchInfo::multicast_capacity_field}, {"LinearFDBTop", SwitchInfo::linear_top_field},
    {"DefPort", {64, 8}}, {"DefMCastPriPort", {72, 8}}, {"DefMCastNotPriPort", {80, 8}}, {"LifeTimeValue", {88, 5}},
    {"PortStateChange", {93, 1}}, {"OptimizedSLVLMapping", {94, 2}}, {"LidsPerPort", {96, 16}},
    {"PartEnfCap", SwitchInfo::partition_cap_field}, {"InbEnfCap", {128, 1}}, {"OutbEnfCap", {129, 1}},
    {"FilterRawInbCap", {130, 1}}, {"FilterRawOutbCap", {131, 1}}, {"ENP0", SwitchInfo::enhanced_port0_field},
    {"MCastFDBTop", SwitchInfo::multicast_top_field},
});

// Nor is the column of the SM_Key.
constexpr auto manager_places = std::to_array<Place>({
    {"ActCount", SMInfo::activity_field}, {"Priority", SMInfo::priority_field}, {"SmState", SMInfo::state_field},
});
// clang-format on

// Writes the columns of a table's current row into an attribute.
class Layout {
public:
    Layout(const Table& table, std::span<const Place> places) : table_(table) {
        for (const Place& place : places) {
            const Column column = place.is_needed ? table.needed_column(place.column) : table.column(place.column);
            if (column) columns_.emplace_back(column, place.field);
        }
    }

    template <class Wire>
    [[nodiscard]] Wire fill(Wire wire = {}) const {
        for (const auto& [column, field] : columns_) {
            if (const auto value = table_.number(column, all_ones(field.width))) wire.write(field, *value);
        }
        return wire;
    }

private:
    const Table& table_;
    std::vector<std::pair<Column, Field>> columns_;
};

// A speed column has a byte each for the basic speeds, the extended ones, the vendor's own, and XDR.
constexpr std::uint64_t fdr10_bit = 1 << 16;

void write_speeds(PortInfo& info, std::uint64_t speeds, Field basic, Field extended, Field extended2) {
    info.write(basic, speeds & 0xFF);
    info.write(extended, speeds >> 8 & 0xFF);
    info.write(extended2, speeds >> 24);
}

// The fastest counts: a link at NDR has QDR's bit as well.
Speed active_speed(std::uint64_t speeds) {
    using enum Speed;
    constexpr std::array<std::pair<std::uint64_t, Speed>, 9> known{{{1 << 24, xdr},
                                                                    {8 << 8, ndr},
                                                                    {4 << 8, hdr},
                                                                    {2 << 8, edr},
                                                                    {1 << 8, fdr},
                                                                    {fdr10_bit, fdr10},
                                                                    {4, qdr},
                                                                    {2, ddr},
                                                                    {1, sdr}}};
    if ((speeds & ~0x0101'0F07ULL) != 0) return unknown;
    const auto found = std::ranges::find_if(known, [&](const auto& each) { return (speeds & each.first) != 0; });
    return found == known.end() ? unknown : found->second;
}

std::string description_in(std::string_view cell) {
    std::string text;
    for (std::size_t at = 0; at < cell.size(); ++at) {
        text += cell[at];
        if (cell.substr(at, 2) == "\"\"") ++at;
    }
    return text;
}

void read_nodes(Table table, Topology& topology) {
    const Layout layout(table, node_places);
    const Column description = table.needed_column("NodeDesc");
    SavedSize size;

    while (table.next()) {
        const NodeInfo info = layout.fill(NodeInfo::of(NodeType::unknown, 0, {}));
        if (!info.guid()) table.reject("the node has no GUID");
        if (info.type() < NodeType::adapter || info.type() > NodeType::router)
            table.reject("NodeType is not 1, 2 or 3");
        if (info.port_count() < 1 || info.port_count() > max_port_number)
            table.reject(fmt::format("NumPorts is not within 1 to {}", max_port_number));
        if (const auto fits = size.add_node(info.port_count()); !fits) table.reject(fits.error().message);

        const auto [index, is_new] = topology.add_node(info);
        if (!is_new) table.reject("node " + to_string(info.guid()) + " appears a second time");
        Node& node = topology.nodes[index];
        node.description = description_in(table.cell(description).substr(0, 4 * sizeof(NodeDescription)));
        if (node.is_switch()) node.ports[0].guid = info.port_guid();
    }

    if (topology.nodes.empty()) table.reject("there is no node");
}

void read_ports(Table table, Topology& topology) {
    const Layout layout(table, port_places);
    const Column guid = table.needed_column("PortGuid");
    const Column state = table.column("PortState");
    const Column active = table.needed_column("LinkSpeedActv");
    const Column enabled = table.needed_column("LinkSpeedEn");
    const Column supported = table.needed_column("LinkSpeedSup");
    const auto speeds_in = [&](Column column) { return table.number(column, UINT32_MAX).value_or(0); };

    while (table.next()) {
        const PortRef at = table.port(topology);
        const bool is_switch = topology.nodes[at.node].is_switch();
        Port& port = topology.port(at);
        if (port.info) table.reject("the port appears a second time");
        if (!is_switch && at.port == 0) table.reject("only a switch has a port 0");

        if (!is_switch || at.port == 0) port.guid = {table.number(guid).value_or(port.guid.value)};
        if (at.port != 0 && !table.number(state)) continue;

        PortInfo& info = port.info.emplace(layout.fill<PortInfo>());
        write_speeds(info, speeds_in(supported), PortInfo::speed_supported_field, PortInfo::ext_supported_field,
                     PortInfo::ext2_supported_field);
        write_speeds(info, speeds_in(enabled), PortInfo::speed_enabled_field, PortInfo::ext_enabled_field,
                     PortInfo::ext2_enabled_field);

        port.rate.speed = active_speed(speeds_in(active));
        info.write_active_rate(port.rate);
        port.fdr10_supported = (speeds_in(supported) & fdr10_bit) != 0;
        port.fdr10_enabled = (speeds_in(enabled) & fdr10_bit) != 0;
    }

    // A second pass, as a switch's port 0 may come last. Keep the file's speed: PortInfo cannot express FDR10.
    for (Node& node : topology.nodes) {
        for (PortNumber number = 0; number <= node.port_count(); ++number) {
            const Port read = node.ports[number];
            if (!read.info) continue;
            node.set_port_info(number, *read.info);
            node.ports[number].rate.speed = read.rate.speed;
        }
    }
}

void read_switches(Table table, Topology& topology) {
    const Layout layout(table, switch_places);
    while (table.next()) {
        Node& node = topology.nodes[table.node(topology)];
        if (node.is_switch()) node.switch_info = layout.fill<SwitchInfo>();
    }
}

void read_links(Table table, Topology& topology) {
    const std::array guids{table.needed_column("NodeGuid1"), table.needed_column("NodeGuid2")};
    const std::array numbers{table.needed_column("PortNum1"), table.needed_column("PortNum2")};
    while (table.next()) {
        if (!topology.connect(table.port(topology, guids[0], numbers[0]), table.port(topology, guids[1], numbers[1])))
            table.reject("an end of this link is port 0, or has another link already");
    }
}

// Whether the command that the file quotes limited the run to a part of the fabric.
bool has_scope(std::string_view remarks) {
    return std::ranges::any_of(words_in(remarks), [](std::string_view word) {
        if (!word.starts_with("--")) return false;
        const std::string_view option = word.substr(0, word.find('=')).substr(2);
        return option == "scope" || option == "exclude_scope" || option == "exclude-scope";
    });
}

void note_gaps(Topology& topology, bool scoped) {
    const auto why = [&](const char* message) {
        return scoped ? Error{Cause::usage, "it may be outside the scope that ibdiagnet was given"}
                      : Error{Cause::not_found, message};
    };

    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (PortNumber number = node.is_switch() ? 0 : 1; number <= node.port_count(); ++number) {
            const Port& port = node.ports[number];
            if (!port.info && (port.peer || number == 0))
                topology.gaps.push_back(
                    {Gap::Kind::missing_detail, index, number, why("the file has no PortInfo for it")});
            // An adapter's other port may be on another subnet.
            if (node.is_switch() && number != 0 && port.is_linked() && !port.peer)
                topology.gaps.push_back(
                    {Gap::Kind::silent_peer, index, number, why("it did not answer when the fabric was saved")});
        }
    }
}

// None if the file does not say. The section may be empty because no manager was queried.
std::optional<std::vector<SubnetManager>> read_managers(Table table, const Topology& topology) {
    std::map<PortRef, std::optional<SMInfo>> found;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
            const std::optional<PortInfo>& info = node.ports[number].info;
            if (info && info->capabilities().is_subnet_manager() && !node.is_further_plane(number))
                found[{index, number}];
        }
    }

    const Layout layout(table, manager_places);
    const Column state = table.column("SmState");
    if (table.has_rows() ? !state : !found.empty()) return std::nullopt;

    bool has_master = false;
    while (table.next()) {
        PortRef at = table.port(topology);
        const Node& node = topology.nodes[at.node];
        at.port = node.is_switch() ? 0 : node.planes_of(at.port).front();
        std::optional<SMInfo>& info = found[at];
        if (!table.number(state)) continue;
        info = layout.fill<SMInfo>();
        info->write({0, 64}, node.port_guid(at.port).value);
        has_master = has_master || info->is_master();
    }

    if (!has_master && !topology.gaps.empty()) return std::nullopt;  // it may be among what was not seen
    std::vector<SubnetManager> managers;
    for (const auto& [at, info] : found) managers.push_back({at, info});
    return managers;
}

std::vector<Guid> read_adaptive(Table table, const Topology& topology) {
    const Column enabled = table.column("e");
    std::set<Guid> switches;
    while (table.next()) {
        if (table.number(enabled) == 1U) switches.insert(topology.nodes[table.node(topology)].guid());
    }
    return {switches.begin(), switches.end()};
}

}  // namespace

FabricSnapshot read_fabric(const Database& database) {
    FabricSnapshot fabric;
    Topology& topology = fabric.topology;
    topology.source = Topology::Source::file;
    read_nodes(database.table("NODES"), topology);
    topology.sort();
    read_ports(database.table("PORTS"), topology);
    read_switches(database.table("SWITCHES"), topology);
    read_links(database.table("LINKS"), topology);
    note_gaps(topology, has_scope(database.remarks()));
    fabric.may_have_a_scope =
        database.remarks().find("running command") == std::string::npos && !database.has("RUN_INFO");
    if (database.has("SM_INFO")) fabric.managers = read_managers(database.table("SM_INFO"), topology);
    fabric.adaptive = read_adaptive(database.table("AR_INFO"), topology);
    return fabric;
}

}  // namespace diag::ibdiagnet

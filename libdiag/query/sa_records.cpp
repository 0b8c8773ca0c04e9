#include "query/sa_records.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::string_view hex = "0x{:X}";
constexpr std::string_view low_hex = "0x{:x}";
constexpr std::string_view hex4 = "0x{:04X}";
constexpr std::string_view hex8 = "0x{:08X}";
constexpr std::string_view guid = "0x{:016x}";
constexpr std::string_view decimal = "{}";

constexpr std::uint64_t bit(unsigned number) { return 1ULL << number; }
// An MTU, rate or lifetime shares its byte with a selector, which has the bit before.
constexpr std::uint64_t two_bits(unsigned first) { return 3ULL << first; }
constexpr SaField lid(std::string_view label) { return {label, {0, 16}, decimal, "lid", bit(0)}; }

Value list_of(std::span<const std::uint64_t> numbers) { return Value::list_of(numbers, std::identity()); }

Page port_info_table(Bytes record, ShowKeys keys) {
    Page page = page_of(Layout::port_info, record.subspan(4), keys);
    std::string text = "\tPortInfo dump:\n";
    for (const std::string_view line : split(page.text, '\n'))
        text += line.empty() ? "" : fmt::format("{}{}\n", line[0] == '\t' ? "" : "\t\t", line);
    return {text, {{"port_info", std::move(page.record)}}};
}

Page sl_table(Bytes record, ShowKeys /*keys*/) {
    const auto lanes = numbers_in(record.subspan(8), 4, 16);
    return {"\t\tSL: 0| 1| 2| 3| 4| 5| 6| 7| 8| 9|10|11|12|13|14|15|\n\t\tVL:" + format_each(lanes, "{:2}|") + "\n",
            {{"vl_by_sl", list_of(lanes)}}};
}

Page pkey_table(Bytes record, ShowKeys /*keys*/) {
    const auto keys = numbers_in(record.subspan(8), 16, 32);
    std::string text = "\t\tPKey Table:\n";
    for (std::size_t at = 0; at < keys.size(); at += 8)
        text += "\t\t" + format_each(std::span(keys).subspan(at, 8), " 0x{:04x}").substr(1) + "\n";
    return {text + "\n",
            {{"pkeys", Value::list_of(keys, [](std::uint64_t key) { return fmt::format("0x{:04x}", key); })}}};
}

Page arbitration_table(Bytes record, ShowKeys /*keys*/) {
    std::vector<std::uint64_t> lanes;
    std::vector<std::uint64_t> weights;
    for (const std::uint64_t pair : numbers_in(record.subspan(8), 16, 32)) {
        lanes.push_back(pair >> 8);
        weights.push_back(pair & 255);
    }
    Page page{"", {{"vls", list_of(lanes)}, {"weights", list_of(weights)}}};
    for (const std::size_t at : {0U, 16U})
        page.text +=
            fmt::format("\t\tVL    :{}\n\t\tWeight:{}\n", format_each(std::span(lanes).subspan(at, 16), "{:2}|"),
                        format_each(std::span(weights).subspan(at, 16), "{:2}|"));
    return page;
}

Page unicast_table(Bytes record, ShowKeys /*keys*/) {
    const auto ports = numbers_in(record.subspan(8), 8, 64);
    std::string text = "\t\tLFT:\n\t\tLID\tPort Number\n";
    for (std::size_t at = 0; at < ports.size(); ++at)
        text += fmt::format("\t\t{}\t{}\n", (64 * get(record, {16, 16})) + at, ports[at]);
    return {text + "\n", {{"ports", list_of(ports)}}};
}

Page multicast_table(Bytes record, ShowKeys /*keys*/) {
    const auto masks = numbers_in(record.subspan(8), 16, 32);
    std::string text = "\t\tMFT:\n\t\tMLID\tPort Mask\n";
    for (std::size_t at = 0; at < masks.size(); ++at)
        text += fmt::format("\t\t0x{:04x}\t0x{:04x}\n", 0xC000 + (32 * get(record, {23, 9})) + at, masks[at]);
    return {text + "\n", {{"port_masks", list_of(masks)}}};
}

std::string line_of(std::string_view label, std::string_view value, std::size_t column) {
    return fmt::format("\t\t{:.<{}}{}\n", label, column, value);
}

Page guid_table(Bytes record, ShowKeys /*keys*/) {
    const auto guids = numbers_in(record.subspan(8), 64, 8);
    Page page{"", {{"guids", Value::list_of(guids, [](std::uint64_t value) { return Guid{value}; })}}};
    for (std::size_t at = 0; at < guids.size(); ++at)
        page.text += line_of(fmt::format("GUID {}", at), to_string(Guid{guids[at]}), 27);
    return page;
}

Page service_data(Bytes record, ShowKeys /*keys*/) {
    Page page;
    Bytes rest = record.subspan(112);
    for (std::uint16_t width = 8; width <= 64; width *= 2, rest = rest.subspan(16)) {
        const auto numbers = numbers_in(rest, width, 128U / width);
        for (std::size_t at = 0; at < numbers.size(); ++at)
            page.text += line_of(fmt::format("ServiceData{}.{}", width, at + 1),
                                 fmt::format(fmt::runtime(width == 64 ? guid : hex), numbers[at]), 24);
        page.record.push_back({fmt::format("service_data{}", width),
                               width == 64 ? Value::list_of(numbers, [](std::uint64_t value) { return Guid{value}; })
                                           : list_of(numbers)});
    }
    return page;
}

// Its last fields mean something else for a vendor's trap.
Page subscription(Bytes record, ShowKeys keys) {
    const bool generic = get(record, {368, 8}) != 0;
    const SaRecordType rest{"",
                            "",
                            {},
                            0,
                            "",
                            24,
                            {{generic ? "trap_num" : "dev_id", {400, 16}, generic ? decimal : hex},
                             {"qpn", {416, 24}, "0x{:06X}", "", 0, true},
                             {"resp_time_val", {443, 5}, hex},
                             {generic ? "node_type" : "vendor_id", {456, 24}, "0x{:06X}"}}};
    return rest.page(record, keys);
}

std::vector<SaRecordType> describe_records() {
    return {
        {"ClassPortInfo",
         "CPI",
         {0x01, "ClassPortInfo"},
         72,
         "SA ClassPortInfo:\n",
         25,
         {{"Base version", {0, 8}},
          {"Class version", {8, 8}},
          {"Capability mask", {16, 16}, hex4},
          {"Capability mask 2", {32, 27}, hex8},
          {"Response time value", {59, 5}, "0x{:02X}"},
          {"Redirect GID", {64, 128}, "gid"},
          {"Redirect TC/SL/FL", {192, 32}, hex8},
          {"Redirect LID", {224, 16}},
          {"Redirect PKey", {240, 16}, hex4},
          {"Redirect QP", {256, 32}, hex8},
          {"Redirect QKey", {288, 32}, hex8},
          {"Trap GID", {320, 128}, "gid"},
          {"Trap TC/SL/FL", {448, 32}, hex8},
          {"Trap LID", {480, 16}},
          {"Trap PKey", {496, 16}, hex4},
          {"Trap HL/QP", {512, 32}, hex8},
          {"Trap QKey", {544, 32}, hex8}}},
        {"NodeRecord",
         "NR",
         NodeRecord::attribute,
         sizeof(NodeRecord),
         "NodeRecord dump:\n",
         24,
         {lid("lid"),
          {"reserved", {16, 16}, hex},
          {"base_version", {32, 8}, hex},
          {"class_version", {40, 8}, hex},
          {"node_type", {48, 8}, "type"},
          {"num_ports", {56, 8}},
          {"sys_guid", {64, 64}, guid},
          {"node_guid", NodeRecord::by_node_guid.field, guid},
          {"port_guid", NodeRecord::by_port_guid.field, guid},
          {"partition_cap", {256, 16}, hex},
          {"device_id", {272, 16}, hex},
          {"revision", {288, 32}, hex},
          {"port_num", {320, 8}},
          {"vendor_id", {328, 24}, hex},
          {"NodeDescription", {352, 512}, "text"}},
         "lid"},
        {"PortInfoRecord",
         "PIR",
         PortInfoRecord::attribute,
         sizeof(PortInfoRecord),
         "PortInfoRecord dump:\n\tRID\n",
         24,
         {lid("EndPortLid"),
          {"PortNum", {16, 8}, decimal, "port", bit(1)},
          {"Options", {24, 8}, low_hex, "options", bit(2)}},
         "lid/port/options",
         port_info_table},
        {"SL2VLTableRecord",
         "SL2VL",
         {0x13, "SLtoVLMappingTableRecord"},
         16,
         "SL2VLTableRecord dump:\n",
         27,
         {lid("LID"),
          {"InPort", {16, 8}, decimal, "in_port", bit(1)},
          {"OutPort", {24, 8}, decimal, "out_port", bit(2)}},
         "lid/in_port/out_port",
         sl_table},
        {"PKeyTableRecord",
         "PKTR",
         {0x33, "P_KeyTableRecord"},
         72,
         "PKeyTableRecord dump:\n",
         27,
         {lid("LID"), {"Port", {32, 8}, decimal, "port", bit(2)}, {"Block", {16, 16}, decimal, "block", bit(1)}},
         "lid/port/block",
         pkey_table},
        {"VLArbitrationTableRecord",
         "VLAR",
         {0x36, "VLArbitrationTableRecord"},
         72,
         "VLArbTableRecord dump:\n",
         27,
         {lid("LID"), {"Port", {16, 8}, decimal, "port", bit(1)}, {"Block", {24, 8}, decimal, "block", bit(2)}},
         "lid/port/block",
         arbitration_table},
        {"InformInfoRecord",
         "IIR",
         {0xF3, "InformInfoRecord"},
         60,
         "InformInfoRecord dump:\n\t\tRID\n",
         24,
         {{"SubscriberGID", {0, 128}, "gid", "subscriber_gid", bit(0)},
          {"SubscriberEnum", {128, 16}, hex},
          {"InformInfo dump:"},
          {"gid", {192, 128}, "gid"},
          {"lid_range_begin", {320, 16}},
          {"lid_range_end", {336, 16}},
          {"is_generic", {368, 8}, hex},
          {"subscribe", {376, 8}, hex},
          {"trap_type", {384, 16}, hex}},
         "subscriber_gid",
         subscription},
        {"LinkRecord",
         "LR",
         LinkRecord::attribute,
         sizeof(LinkRecord),
         "LinkRecord dump:\n",
         27,
         {lid("FromLID"),
          {"FromPort", {16, 8}, decimal, "port", bit(1)},
          {"ToPort", {24, 8}, decimal, "to_port", bit(2)},
          {"ToLID", {32, 16}, decimal, "to_lid", bit(3)}},
         "lid/port to_lid/to_port"},
        {"ServiceRecord",
         "SR",
         {0x31, "ServiceRecord"},
         176,
         "ServiceRecord dump:\n",
         24,
         {{"ServiceID", {0, 64}, guid},
          {"ServiceGID", {64, 128}, "gid"},
          {"ServiceP_Key", {192, 16}, hex},
          {"ServiceLease", {224, 32}, hex},
          {"ServiceKey", {256, 128}, guid, "", 0, true},
          {"ServiceName", {384, 512}, "text"}},
         "",
         service_data},
        {"PathRecord",
         "PR",
         PathRecord::attribute,
         sizeof(PathRecord),
         "PathRecord dump:\n",
         24,
         {{"service_id", {0, 64}, guid, "service_id", two_bits(0)},
          {"dgid", {64, 128}, "gid", "dgid", bit(2)},
          {"sgid", {192, 128}, "gid", "sgid", bit(3)},
          {"dlid", {320, 16}, decimal, "dlid", bit(4)},
          {"slid", {336, 16}, decimal, "slid", bit(5)},
          {"hop_flow_raw", {352, 32}, hex},
          {"", {356, 20}, hex, "flow_label", bit(8)},
          {"", {376, 8}, hex, "hop_limit", bit(9)},
          {"tclass", {384, 8}, hex, "tclass", bit(10)},
          {"num_path_revers", {392, 8}, hex},
          {"", {392, 1}, hex, "reversible", bit(11)},
          {"", {393, 7}, hex, "numb_path", bit(12)},
          {"pkey", {400, 16}, hex, "pkey", bit(13)},
          {"qos_class", {416, 12}, hex, "qos_class", bit(14)},
          {"sl", {428, 4}, hex, "sl", bit(15)},
          {"mtu", {432, 8}, hex, "mtu", two_bits(16)},
          {"rate", {440, 8}, hex, "rate", two_bits(18)},
          {"pkt_life", {448, 8}, hex, "pkt_lifetime", two_bits(20)},
          {"preference", {456, 8}, hex},
          {"resv2", {464, 48}, "0x{:012X}"}}},
        {"MCMemberRecord",
         "MCMR",
         {0x38, "MCMemberRecord"},
         52,
         "MCMember Record dump:\n",
         24,
         {{"MGID", {0, 128}, "gid", "mgid", bit(0)},
          {"PortGid", {128, 128}, "gid", "gid", bit(1)},
          {"qkey", {256, 32}, low_hex, "qkey", bit(2)},
          {"mlid", {288, 16}, low_hex, "mlid", bit(3)},
          {"mtu", {304, 8}, low_hex, "mtu", two_bits(4)},
          {"TClass", {312, 8}, low_hex, "tclass", bit(6)},
          {"pkey", {320, 16}, low_hex, "pkey", bit(7)},
          {"rate", {336, 8}, low_hex, "rate", two_bits(8)},
          {"pkt_life", {344, 8}, low_hex, "pkt_lifetime", two_bits(10)},
          {"SL", {352, 4}, low_hex, "sl", bit(12)},
          {"FlowLabel", {356, 20}, low_hex, "flow_label", bit(13)},
          {"HopLimit", {376, 8}, low_hex, "hop_limit", bit(14)},
          {"Scope", {384, 4}, low_hex, "scope", bit(15)},
          {"JoinState", {388, 4}, low_hex, "join_state", bit(16)},
          {"ProxyJoin", {392, 1}, low_hex, "proxy_join", bit(17)}}},
        {"LFTRecord",
         "LFTR",
         {0x15, "LinearForwardingTableRecord"},
         72,
         "LFT Record dump:\n",
         27,
         {lid("LID"), {"Block", {16, 16}, decimal, "block", bit(1)}},
         "lid/block",
         unicast_table},
        {"MFTRecord",
         "MFTR",
         {0x17, "MulticastForwardingTableRecord"},
         72,
         "MFT Record dump:\n",
         27,
         {lid("LID"), {"Position", {16, 4}, decimal, "position", bit(1)}, {"Block", {23, 9}, decimal, "block", bit(3)}},
         "lid/position/block",
         multicast_table},
        {"GUIDInfoRecord",
         "GIR",
         {0x30, "GUIDInfoRecord"},
         72,
         "GUIDInfo Record dump:\n",
         27,
         {lid("LID"), {"Block", {16, 8}, decimal, "block", bit(1)}},
         "lid/block",
         guid_table},
        {"SwitchInfoRecord",
         "SWIR",
         SwitchInfoRecord::attribute,
         sizeof(SwitchInfoRecord),
         "SwitchInfoRecord dump:\n\t\tRID\n",
         40,
         {lid("LID"),
          {"SwitchInfo dump:"},
          {"LinearFDBCap", {32, 16}, hex},
          {"RandomFDBCap", {48, 16}, hex},
          {"MulticastFDBCap", {64, 16}, hex},
          {"LinearFDBTop", {80, 16}, hex},
          {"DefaultPort", {96, 8}},
          {"DefaultMulticastPrimaryPort", {104, 8}},
          {"DefaultMulticastNotPrimaryPort", {112, 8}},
          {"LifeTimeValue/PortStateChange/OpSL2VL", {120, 8}, hex},
          {"LIDsPerPort", {128, 16}, hex},
          {"PartitionEnforcementCap", {144, 16}, hex},
          {"flags", {160, 8}, hex},
          {"MulticastFDBTop", {176, 16}, hex}},
         "lid"},
        {"SMInfoRecord",
         "SMIR",
         {0x18, "SMInfoRecord"},
         25,
         "SMInfoRecord dump:\n\t\tRID\n",
         22,
         {lid("LID"),
          {"SMInfo dump:"},
          {"GUID", {32, 64}, guid},
          {"SM_Key", {96, 64}, guid},
          {"ActCount", {160, 32}},
          {"Priority", {192, 4}},
          {"SMState", {196, 4}}},
         "lid"},
    };
}

}  // namespace

std::span<const SaRecordType> sa_record_types() {
    static const std::vector<SaRecordType> types = describe_records();
    return types;
}

const SaRecordType* find_sa_record_type(std::string_view name) {
    for (const SaRecordType& type : sa_record_types()) {
        if (equals_any_case(name, type.name) || equals_any_case(name, type.alias)) return &type;
    }
    return nullptr;
}

const SaRecordType& sa_view(SaView view) {
    const SaRecordType& ports = *find_sa_record_type("PIR");
    const SaRecordType& members = *find_sa_record_type("MCMR");
    constexpr SaField group{"MGID", {0, 128}, "gid"};
    constexpr SaField group_lid{"Mlid", {288, 16}, hex};
    static const std::array<SaRecordType, 3> views{{
        {ports.name,
         "",
         ports.attribute,
         ports.size,
         "PortInfoRecord dump:\n",
         24,
         {lid("EndPortLid"),
          {"PortNum", {16, 8}},
          {"base_lid", {160, 16}},
          {"master_sm_base_lid", {176, 16}},
          {"capability_mask", {192, 32}, hex, "capabilities", bit(7)}}},
        {members.name,
         "",
         members.attribute,
         members.size,
         "MCMemberRecord group dump:\n",
         24,
         {group,
          group_lid,
          {"Mtu", {304, 8}, hex},
          {"pkey", {320, 16}, hex},
          {"Rate", {336, 8}, hex},
          {"SL", {352, 4}, hex}}},
        {members.name,
         "",
         members.attribute,
         members.size,
         "MCMemberRecord member dump:\n",
         24,
         {group,
          group_lid,
          {"PortGid", {128, 128}, "gid"},
          {"ScopeState", {384, 8}, hex},
          {"ProxyJoin", {392, 1}, hex}}},
    }};
    return views.at(static_cast<std::size_t>(view));
}

Page SaRecordType::page(Bytes record, ShowKeys keys) const {
    Page page{std::string(heading)};
    for (const SaField& each : fields) {
        if (each.field.width == 0) page.text += fmt::format("\t\t{}\n", each.label);
        if (each.field.width == 0 || each.label.empty()) continue;
        const Bytes start = record.subspan(each.field.offset / 8U);
        std::string text;
        Value value;
        if (each.secret && keys == ShowKeys::no) {
            text = hidden_key;
        } else if (each.format == "gid") {
            value = text = to_string(decode<Gid>(start));
        } else if (each.format == "text") {
            value = text = decode<NodeDescription>(start).text();
        } else if (each.format == "type") {
            text = title_of(static_cast<NodeType>(start[0]));
            value = unless_empty(name_of(static_cast<NodeType>(start[0])));
        } else if (each.field.width >= 64) {
            value = text = "0x" + format_each(numbers_in(start, 64, each.field.width / 64U), "{:016x}");
        } else {
            text = fmt::format(fmt::runtime(each.format), get(record, each.field));
            value = get(record, each.field);
        }
        page.text += line_of(each.label, printable(text), column);
        // The stock text shows this key to whoever may see it. JSON gets stored, so there it takes asking.
        if (each.label != "SM_Key" || keys == ShowKeys::yes)
            page.record.push_back({json_name(each.label), std::move(value)});
    }
    if (table != nullptr) page += table(record, keys);
    return page;
}

const SaField* SaRecordType::find_selector(std::string_view selector) const {
    const auto found = std::ranges::find(fields, selector, &SaField::selector);
    return found == fields.end() ? nullptr : &*found;
}

Result<void> SaRecordType::select(Selection& selection, std::string_view selector, std::string_view value) const {
    const SaField& field = *find_selector(selector);
    const auto gid = parse_gid(value);
    const auto number = parse_number(value);
    if (field.format == "gid" ? !gid : !number || *number > all_ones(field.field.width)) {
        return Error{Cause::bad_input, fmt::format("{} must be {}", selector,
                                                   field.format == "gid" ? "a GID"
                                                                         : fmt::format("a number up to {}",
                                                                                       all_ones(field.field.width)))};
    }
    for (unsigned at = 0; at < 64; ++at) {
        if ((field.components & bit(at)) == 0) continue;
        field.format == "gid" ? selection.where({at, field.field}, *gid) : selection.where({at, field.field}, *number);
    }
    return {};
}

Result<void> SaRecordType::select_by_operands(Selection& selection, std::span<const std::string> words) const {
    const std::vector<std::string_view> patterns = words_in(operands);
    for (std::size_t word = 0; word < std::min(words.size(), patterns.size()); ++word) {
        const auto selectors = split(patterns[word], '/');
        const auto values = split(words[word], '/');
        if (values.size() > selectors.size()) return Error{Cause::usage, fmt::format("{} takes {}", name, operands)};
        for (std::size_t at = 0; at < values.size(); ++at) {
            if (values[at].empty() || (selectors[at].ends_with("lid") && values[at] == "0")) continue;
            if (auto taken = select(selection, selectors[at], values[at]); !taken) return taken;
        }
    }
    return {};
}

}  // namespace diag

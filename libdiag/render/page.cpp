#include "render/page.hpp"

#include <infiniband/mad.h>

#include <bit>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/attributes.hpp"
#include "render/table.hpp"

namespace diag {
namespace {

void add_field(Page& page, MAD_FIELDS field, WireBytes<64>& wire, ShowKeys keys, Parts parts = Parts::text_and_record) {
    const std::string_view label = mad_field_name(field);
    add_dotted_label(page.text, label);
    if (field == IB_PORT_MKEY_F && keys == ShowKeys::no) {
        page.text.append(hidden_key) += '\n';
        return;
    }
    std::uint64_t value = 0;
    mad_decode_field(wire.bytes.data(), field, &value);
    std::array<char, 2048> dumped;
    dumped[0] = '\0';
    mad_dump_val(field, dumped.data(), dumped.size(), &value);
    const std::string_view text = dumped.data();
    page.text.append(text) += '\n';
    if (parts == Parts::text) return;

    WireBytes<64> ones;
    ones.bytes.fill(0xFF);
    std::uint64_t top = 0;
    mad_decode_field(ones.bytes.data(), field, &top);
    page.record.push_back({json_name(label), std::popcount(top) > 32
                                                 ? Value(Guid{value})
                                                 : Value(mad_get_field(wire.bytes.data(), 0, field))});
    if (!parse_number(text) && text.find('\n') == std::string_view::npos)
        page.record.push_back({json_name(label) + "_text", text});
}

// The fields that hold XDR. libibmad describes them only from version 50 on.
struct Speed2Field {
    std::string_view label;
    Field field;
    std::string_view if_zero, before_undefined;
};
constexpr Speed2Field speed2_active{"LinkSpeedExtActive2", PortInfo::ext2_active_field, "No Extended Speed 2", ""};
constexpr Speed2Field speed2_supported{"LinkSpeedExtSupported2", PortInfo::ext2_supported_field, "0", " "};
constexpr Speed2Field speed2_enabled{"LinkSpeedExtEnabled2", PortInfo::ext2_enabled_field, "0", " "};

void add_speeds2(Page& page, Bytes port_info, std::initializer_list<Speed2Field> fields, std::string_view indent = "") {
    for (const Speed2Field& each : fields) {
        const std::uint64_t value = get(port_info, each.field);
        std::string text(value == 0 ? each.if_zero : "212.5 Gbps");
        if (value > 1) text = fmt::format("{}undefined ({})", each.before_undefined, value);
        page.text += indent;
        add_dotted_label(page.text, each.label);
        page.text.append(text) += '\n';
        page.record.push_back({json_name(each.label), value});
        if (!parse_number(text)) page.record.push_back({json_name(each.label) + "_text", trim(text)});
    }
}

// A switch has its capabilities only on port 0, so on its other ports the fields themselves must tell.
bool has_speeds2(const PortInfo& info) {
    return info.capabilities().has_extended_speeds2() || info.read<bool>(PortInfo::ext2_active_field) ||
           info.read<bool>(PortInfo::ext2_supported_field) || info.read<bool>(PortInfo::ext2_enabled_field);
}

// Pairs of libibmad's first field and the one after the last.
std::vector<std::pair<MAD_FIELDS, MAD_FIELDS>> ranges_of(Layout layout) {
    switch (layout) {
        case Layout::node_info: return {{IB_NODE_FIRST_F, IB_NODE_LAST_F}};
        case Layout::switch_info: return {{IB_SW_FIRST_F, IB_SW_LAST_F}};
        case Layout::port_info:
            return {{IB_PORT_FIRST_F, IB_PORT_LAST_F}, {IB_PORT_CAPMASK2_F, IB_PORT_LINK_SPEED_EXT_LAST_F}};
        case Layout::mlnx_ext_port_info: return {{IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F, IB_MLNX_EXT_PORT_LAST_F}};
        case Layout::port_info_extended: break;
    }
    // NDR's two fields follow HDR's. The libibmad of rdma-core 28 ends before them.
    constexpr auto ndr = static_cast<MAD_FIELDS>(IB_PORT_EXT_HDR_FEC_MODE_LAST_F + 1);
    return {{IB_PORT_EXT_FIRST_F, IB_PORT_EXT_LAST_F},
            {IB_PORT_EXT_HDR_FEC_MODE_SUPPORTED_F, IB_PORT_EXT_HDR_FEC_MODE_LAST_F},
            {ndr, std::min(static_cast<MAD_FIELDS>(ndr + 2), IB_FIELD_LAST_)}};
}

}  // namespace

Page& Page::operator+=(Page more) {
    text += more.text;
    record = std::move(record) + std::move(more.record);
    return *this;
}

std::string json_name(std::string_view label) {
    const auto is_upper = [&](std::size_t at) { return at < label.size() && label[at] >= 'A' && label[at] <= 'Z'; };
    const auto is_lower = [&](std::size_t at) { return at < label.size() && label[at] >= 'a' && label[at] <= 'z'; };
    std::string name;
    for (std::size_t at = 0; at < label.size(); ++at) {
        // In "FDBTop" a word starts at T, but in "OperVLs" and "PKey" none starts at the last capital.
        const bool ends_acronym =
            at >= 2 && is_upper(at - 1) && is_upper(at - 2) && is_lower(at + 1) && label[at + 1] != 's';
        if (is_upper(at) && at > 0 && (is_lower(at - 1) || ends_acronym)) name += '_';
        name += std::isalnum(static_cast<unsigned char>(label[at])) != 0 ? label[at] : '_';
    }
    return lower_case(name);
}

Page page_of(Layout layout, Bytes attribute, ShowKeys keys, Parts parts, std::string_view indent) {
    Page page;
    auto wire = decode<WireBytes<64>>(attribute);
    for (const auto& [first, end] : ranges_of(layout)) {
        for (int field = first; field < end; ++field) {
            page.text += indent;
            add_field(page, static_cast<MAD_FIELDS>(field), wire, keys, parts);
        }
    }
    if (layout != Layout::port_info) return page;
    if (has_speeds2(decode<PortInfo>(attribute)))
        add_speeds2(page, wire.bytes, {speed2_active, speed2_supported, speed2_enabled}, indent);
    page.record.push_back({"link_speed_ext2_active", get(attribute, PortInfo::ext2_active_field)});  // on every port
    return page;
}

Page link_page(Bytes port_info, LinkPageOptions options) {
    Page page;
    auto wire = decode<WireBytes<64>>(port_info);
    const auto add = [&](std::initializer_list<MAD_FIELDS> fields) {
        for (const MAD_FIELDS field : fields) add_field(page, field, wire, options.keys);
    };
    add({IB_PORT_STATE_F, IB_PORT_PHYS_STATE_F, IB_PORT_LID_F, IB_PORT_SMLID_F, IB_PORT_LMC_F,
         IB_PORT_LINK_WIDTH_SUPPORTED_F, IB_PORT_LINK_WIDTH_ENABLED_F, IB_PORT_LINK_WIDTH_ACTIVE_F,
         IB_PORT_LINK_SPEED_SUPPORTED_F, IB_PORT_LINK_SPEED_ENABLED_F, IB_PORT_LINK_SPEED_ACTIVE_F});
    if (options.extended_speeds)
        add({IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, IB_PORT_LINK_SPEED_EXT_ENABLED_F, IB_PORT_LINK_SPEED_EXT_ACTIVE_F});
    if (options.extended_speeds2) add_speeds2(page, wire.bytes, {speed2_supported, speed2_enabled, speed2_active});
    if (options.m_key) add({IB_PORT_MKEY_F, IB_PORT_MKEY_LEASE_F, IB_PORT_MKEY_PROT_BITS_F});
    return page;
}

std::vector<std::uint64_t> numbers_in(Bytes bytes, std::uint16_t width, std::size_t count) {
    std::vector<std::uint64_t> numbers(count);
    for (std::size_t at = 0; at < count; ++at)
        numbers[at] = get(bytes, {static_cast<std::uint16_t>(at * width), width});
    return numbers;
}

std::string format_each(std::span<const std::uint64_t> numbers, std::string_view format) {
    std::string text;
    for (const std::uint64_t number : numbers) text += fmt::format(fmt::runtime(format), number);
    return text;
}

}  // namespace diag

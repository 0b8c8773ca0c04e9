#include "query/counters/groups.hpp"

#include <infiniband/mad.h>

#include <bit>

namespace diag {
namespace {

using Role = CounterLine::Role;

constexpr CounterGroup narrow_group{port_counters, 0, 0};
constexpr CounterGroup wide_group{port_counters_extended, 0, 0};
constexpr Attribute extended_speeds{0x1F, "PortExtendedSpeedsCounters"};
constexpr CounterGroup reed_solomon{extended_speeds, IB_PESC_RSFEC_FIRST_F, IB_PESC_RSFEC_LAST_F};

// clang-format off
constexpr std::array<CounterGroup, 18> optional{{
    {{0x36, "PortXmitDataSL"}, IB_PC_XMT_DATA_SL_FIRST_F, IB_PC_XMT_DATA_SL_LAST_F},
    {{0x37, "PortRcvDataSL"}, IB_PC_RCV_DATA_SL_FIRST_F, IB_PC_RCV_DATA_SL_LAST_F},
    {{0x16, "PortXmitDiscardDetails"}, IB_PC_XMT_INACT_DISC_F, IB_PC_XMT_DISC_LAST_F},
    {{0x15, "PortRcvErrorDetails"}, IB_PC_RCV_LOCAL_PHY_ERR_F, IB_PC_RCV_ERR_LAST_F},
    {extended_speeds, IB_PESC_PORT_SELECT_F, IB_PESC_LAST_F},
    {{0x17, "PortOpRcvCounters"}, IB_PC_PORT_OP_RCV_COUNTERS_FIRST_F, IB_PC_PORT_OP_RCV_COUNTERS_LAST_F},
    {{0x18, "PortFlowCtlCounters"}, IB_PC_PORT_FLOW_CTL_COUNTERS_FIRST_F, IB_PC_PORT_FLOW_CTL_COUNTERS_LAST_F},
    {{0x19, "PortVLOpPackets"}, IB_PC_PORT_VL_OP_PACKETS_FIRST_F, IB_PC_PORT_VL_OP_PACKETS_LAST_F},
    {{0x1A, "PortVLOpData"}, IB_PC_PORT_VL_OP_DATA_FIRST_F, IB_PC_PORT_VL_OP_DATA_LAST_F},
    {{0x1B, "PortVLXmitFlowCtlUpdateErrors"},
     IB_PC_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS_FIRST_F, IB_PC_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS_LAST_F},
    {{0x1C, "PortVLXmitWaitCounters"},
     IB_PC_PORT_VL_XMIT_WAIT_COUNTERS_FIRST_F, IB_PC_PORT_VL_XMIT_WAIT_COUNTERS_LAST_F},
    {{0x30, "SwPortVLCongestion"}, IB_PC_SW_PORT_VL_CONGESTION_FIRST_F, IB_PC_SW_PORT_VL_CONGESTION_LAST_F},
    {{0x31, "PortRcvConCtrl"}, IB_PC_RCV_CON_CTRL_FIRST_F, IB_PC_RCV_CON_CTRL_LAST_F},
    {{0x32, "PortSLRcvFECN"}, IB_PC_SL_RCV_FECN_FIRST_F, IB_PC_SL_RCV_FECN_LAST_F},
    {{0x33, "PortSLRcvBECN"}, IB_PC_SL_RCV_BECN_FIRST_F, IB_PC_SL_RCV_BECN_LAST_F},
    {{0x34, "PortXmitConCtrl"}, IB_PC_XMIT_CON_CTRL_FIRST_F, IB_PC_XMIT_CON_CTRL_LAST_F},
    {{0x35, "PortVLXmitTimeCong"}, IB_PC_VL_XMIT_TIME_CONG_FIRST_F, IB_PC_VL_XMIT_TIME_CONG_LAST_F},
    {{0x10, "PortSamplesControl"}, IB_PSC_OPCODE_F, IB_PSC_LAST_F},
}};
// clang-format on

// The catalogue's counters in the order of their fields, which is the order they are printed in.
std::vector<const CounterSpec*> in_wire_order(Width width) {
    std::vector<const CounterSpec*> specs;
    for (const CounterSpec& spec : all_counters()) {
        if (width == Width::wide || spec.narrow.width != 0) specs.push_back(&spec);
    }
    if (width == Width::narrow)
        std::ranges::sort(specs, {}, [](const CounterSpec* spec) { return spec->narrow.offset; });
    return specs;
}

CounterLine port_select_line(std::uint64_t port) { return {"PortSelect", {port}, Role::setting}; }

CounterLine mask_line(const char* name, const PerfPayload& payload, Field field) {
    return {name, {payload.read(field), static_cast<std::uint8_t>(field.width)}, Role::setting, {}, true};
}

CounterLine counter_line(const CounterSpec& spec, Reading reading, Role role = Role::counter) {
    return {std::string(spec.stock_name), reading, role, spec.id};
}

std::vector<CounterLine> catalogue_lines(Width width, const PerfPayload& payload, PerfCapabilities capabilities) {
    std::vector<CounterLine> lines{port_select_line(payload.read(port_select_field)),
                                   mask_line("CounterSelect", payload, counter_select_field)};
    const CounterSet counters = decode_counters(payload, width, capabilities);
    const Counter after_select2 =
        width == Width::narrow ? Counter::local_link_integrity_errors : Counter::symbol_errors;
    for (const CounterSpec* spec : in_wire_order(width)) {
        const auto reading = counters[spec->id];
        const bool keeps_line = spec->capability != 0 && (width == Width::narrow || capabilities.has_extended_errors());
        if (!reading && !keeps_line) continue;
        if (spec->id == after_select2)
            lines.push_back(mask_line("CounterSelect2", payload, counter_select2_field(width)));
        lines.push_back(counter_line(*spec, reading.value_or(Reading{}), reading ? Role::counter : Role::placeholder));
    }
    return lines;
}

CounterLine library_line(MAD_FIELDS field, PerfPayload payload, bool is_setting) {
    // libibmad does not tell a field's width, but all ones decode to that many bits.
    PerfPayload ones;
    ones.bytes.fill(0xFF);
    std::uint64_t top = 0;
    mad_decode_field(ones.bytes.data(), field, &top);
    const int width = std::popcount(top);
    const std::uint64_t value =
        width > 32 ? mad_get_field64(payload.bytes.data(), 0, field) : mad_get_field(payload.bytes.data(), 0, field);

    std::string name = mad_field_name(field);
    const Role role = is_setting || name.ends_with("Select") ? Role::setting : Role::counter;
    return {std::move(name), {value, static_cast<std::uint8_t>(width)}, role, {}, false, field};
}

}  // namespace

std::optional<Width> CounterGroup::width() const {
    if (first_field != 0) return std::nullopt;
    return attribute.id == port_counters.id ? Width::narrow : Width::wide;
}

const CounterGroup& main_group(Width width) { return width == Width::narrow ? narrow_group : wide_group; }
std::span<const CounterGroup> optional_groups() { return optional; }
const CounterGroup& optional_group(std::uint16_t attribute) {
    return *std::ranges::find(optional, attribute, [](const CounterGroup& group) { return group.attribute.id; });
}
const CounterGroup& reed_solomon_group() { return reed_solomon; }

std::vector<CounterLine> lines_of(const CounterGroup& group, const PerfPayload& payload,
                                  PerfCapabilities capabilities) {
    if (const auto width = group.width()) return catalogue_lines(*width, payload, capabilities);
    std::vector<CounterLine> lines;
    if (!group.is_samples_control() && !group.is_extended_speeds()) {
        lines = {port_select_line(payload.read(port_select_field)),
                 mask_line("CounterSelect", payload, counter_select_field)};
    }
    for (int field = group.first_field; field < group.end_field; ++field) {
        lines.push_back(library_line(static_cast<MAD_FIELDS>(field), payload, group.is_samples_control()));
    }
    return lines;
}

std::vector<CounterLine> lines_of(Width width, PortNumber port, const CounterSet& counters) {
    std::vector<CounterLine> lines{port_select_line(port)};
    for (const CounterSpec* spec : in_wire_order(width)) {
        if (const auto reading = counters[spec->id]) lines.push_back(counter_line(*spec, *reading));
    }
    return lines;
}

void accumulate(PerfPayload& sum, const PerfPayload& port, Width width) {
    for (const CounterSpec& spec : all_counters()) {
        const Field field = width == Width::narrow ? spec.narrow : spec.wide;
        sum.write(field, sum.read(field) + std::min(port.read(field), all_ones(field.width) - sum.read(field)));
    }
}

}  // namespace diag

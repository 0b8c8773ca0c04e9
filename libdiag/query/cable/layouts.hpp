// NVIDIA's access registers, under the names of its layout file, which a test compares these with.
#pragma once

#include "core/bits.hpp"

namespace diag::layout {

// Of the 32-bit word at byte `word`, whose lowest bit is 0.
constexpr Field bits(unsigned word, unsigned high, unsigned low) {
    return {static_cast<std::uint16_t>((8 * word) + 31 - high), static_cast<std::uint16_t>(high - low + 1)};
}
constexpr Field octets(unsigned first, unsigned count) {
    return {static_cast<std::uint16_t>(8 * first), static_cast<std::uint16_t>(8 * count)};
}

enum class Register : std::uint16_t {
    pmlp = 0x5002,
    ppcnt = 0x5008,
    plib = 0x500A,
    pddr = 0x5031,
    mfcr = 0x9001,
    mfsm = 0x9003,
    mfsl = 0x9004,
    mtmp = 0x900A,
    msps = 0x900D,
    mgir = 0x9020,
    msgi = 0x9021,
};

// PPCNT, PMLP and PLIB name their port as PDDR does.
namespace pddr_reg {
inline constexpr Field local_port = bits(0x00, 23, 16);
inline constexpr Field lp_msb = bits(0x00, 13, 12);
inline constexpr Field pnat = bits(0x00, 15, 14);
inline constexpr Field page_select = bits(0x04, 7, 0);
inline constexpr Field module_info_ext = bits(0x04, 30, 29);
inline constexpr Field page_data = octets(0x08, 248);
}  // namespace pddr_reg

namespace pddr_operation_info_page {
inline constexpr Field fec_mode_active = bits(0x1C, 31, 16);
}  // namespace pddr_operation_info_page

namespace pddr_troubleshooting_page {
inline constexpr Field status_opcode = bits(0x04, 31, 0);
inline constexpr Field status_message = octets(0x0C, 236);
}  // namespace pddr_troubleshooting_page

namespace pddr_link_down_info_page {
inline constexpr Field local_reason_opcode = bits(0x04, 7, 0);
}  // namespace pddr_link_down_info_page

namespace pddr_module_info {
inline constexpr Field cable_type = bits(0x04, 31, 28);
inline constexpr Field cable_length = bits(0x04, 23, 16);
inline constexpr Field cable_identifier = bits(0x04, 15, 8);
inline constexpr Field vendor_name = octets(0x14, 16);
inline constexpr Field vendor_pn = octets(0x24, 16);
inline constexpr Field vendor_sn = octets(0x3C, 16);
inline constexpr Field temperature = bits(0x4C, 31, 16);
inline constexpr Field voltage = bits(0x4C, 15, 0);
inline constexpr Field rx_power_lane0 = bits(0x50, 31, 16);
inline constexpr Field tx_power_lane0 = bits(0x60, 31, 16);
inline constexpr Field tx_bias_lane0 = bits(0x70, 31, 16);
inline constexpr Field temperature_high_th = bits(0x80, 31, 16);
inline constexpr Field voltage_high_th = bits(0x84, 31, 16);
inline constexpr Field rx_power_high_th = bits(0x88, 31, 16);
inline constexpr Field tx_power_high_th = bits(0x8C, 31, 16);
inline constexpr Field tx_bias_high_th = bits(0x90, 31, 16);
inline constexpr Field monitor_cap_mask = bits(0x9C, 15, 8);
}  // namespace pddr_module_info

namespace ppcnt_reg {
inline constexpr Field grp = bits(0x00, 5, 0);
inline constexpr Field counter_set = octets(0x08, 248);
}  // namespace ppcnt_reg

namespace phys_layer_stat_cntrs {
inline constexpr Field raw_ber_coef = bits(0x60, 3, 0);
inline constexpr Field raw_ber_magnitude = bits(0x60, 15, 8);
inline constexpr Field effective_ber_coef = bits(0x64, 3, 0);
inline constexpr Field effective_ber_magnitude = bits(0x64, 15, 8);
inline constexpr Field symbol_fec_ber_coef = bits(0x68, 3, 0);
inline constexpr Field symbol_ber_magnitude = bits(0x68, 15, 8);
}  // namespace phys_layer_stat_cntrs

namespace pmlp_reg {
inline constexpr Field width = bits(0x00, 7, 0);
inline constexpr Field rxtx = bits(0x00, 31, 31);
inline constexpr Field lane_module_mapping = octets(0x04, 32);
}  // namespace pmlp_reg

namespace lane_2_module_mapping {
inline constexpr Field tx_lane = bits(0x00, 19, 16);
inline constexpr Field rx_lane = bits(0x00, 27, 24);
}  // namespace lane_2_module_mapping

namespace plib_reg {
inline constexpr Field ib_port = bits(0x00, 9, 0);
}  // namespace plib_reg

namespace mgir {
inline constexpr Field fw_info = octets(0x20, 64);
}  // namespace mgir

namespace mgir_hardware_info {
inline constexpr Field technology = bits(0x04, 15, 11);
}  // namespace mgir_hardware_info

namespace mgir_fw_info {
inline constexpr Field psid = octets(0x10, 16);
inline constexpr Field extended_major = bits(0x24, 31, 0);
inline constexpr Field extended_minor = bits(0x28, 31, 0);
inline constexpr Field extended_sub_minor = bits(0x2C, 31, 0);
}  // namespace mgir_fw_info

namespace mtmp {
inline constexpr Field temperature = bits(0x04, 15, 0);
inline constexpr Field temperature_threshold_hi = bits(0x0C, 15, 0);
}  // namespace mtmp

namespace msgi {
inline constexpr Field serial_number = octets(0x00, 24);
inline constexpr Field part_number = octets(0x20, 20);
inline constexpr Field product_name = octets(0x40, 64);
}  // namespace msgi

namespace mfcr {
inline constexpr Field tacho_active = bits(0x04, 25, 16);
inline constexpr Field tacho_active_msb = bits(0x04, 31, 26);
}  // namespace mfcr

// MFSL names its tachometer alike.
namespace mfsm {
inline constexpr Field tacho = bits(0x00, 27, 24);
inline constexpr Field rpm = bits(0x04, 15, 0);
}  // namespace mfsm

namespace mfsl {
inline constexpr Field tach_min = bits(0x04, 15, 0);
}  // namespace mfsl

namespace msps {
inline constexpr Field psu0 = octets(0x00, 80);
inline constexpr Field psu1 = octets(0x50, 80);
}  // namespace msps

// NVIDIA publishes no fields of a power supply. These are what users of its switches have observed.
inline constexpr Field psu_presence = bits(0x00, 31, 28);
inline constexpr Field psu_dc_state = bits(0x00, 7, 4);
inline constexpr Field psu_fan_state = bits(0x04, 3, 0);

// Only newer layout files have these. For older firmware they are 0.
inline constexpr Field tx_bias_scaling_factor = bits(0x98, 11, 10);
inline constexpr Field pddr_plane_ind = bits(0x00, 11, 8);
inline constexpr Field ppcnt_plane_ind = bits(0x04, 11, 8);

}  // namespace diag::layout

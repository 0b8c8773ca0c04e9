#include "mad/classes.hpp"

#include <array>

namespace diag {
namespace {

using enum MadClassSpec::Interface;

constexpr Field key_after_header{192, 64};

// The first row that has a class counts.
// clang-format off
constexpr std::array<MadClassSpec, 12> classes{{
    // Subnet management, by directed route and by LID.
    {.first = 0x81, .last = 0x81, .payload_offset = 64, .payload_size = 64, .interface = smi,
     .key = &Keys::m_key, .key_field = key_after_header},
    {.first = 0x01, .last = 0x01, .payload_offset = 64, .payload_size = 64, .interface = smi,
     .key = &Keys::m_key, .key_field = key_after_header},
    // Subnet administration. The SA is host software, with a deep queue.
    {.first = 0x03, .last = 0x03, .version = 2, .payload_offset = 56, .payload_size = 200,
     .key = &Keys::sa_key, .key_field = {288, 64}, .rmpp = true, .window = 8},
    // Performance and baseboard management.
    {.first = 0x04, .last = 0x05, .payload_offset = 64, .payload_size = 192},
    // Device management.
    {.first = 0x06, .last = 0x06, .payload_offset = 64, .payload_size = 192, .rmpp = true},
    // Communication management.
    {.first = 0x07, .last = 0x07, .version = 2},
    // NVIDIA's, whose firmware takes long over a register.
    {.first = 0x0A, .last = 0x0A, .window = 1},
    // Vendor classes without an OUI.
    {.first = 0x09, .last = 0x0F},
    // Congestion control. Log data lies between its key and its payload.
    {.first = 0x21, .last = 0x21, .version = 2, .payload_offset = 64, .payload_size = 192,
     .key = &Keys::cc_key, .key_field = key_after_header},
    // OpenIB's system status, whose list of processors takes many packets.
    {.first = 0x33, .last = 0x33, .payload_offset = 40, .payload_size = 216, .rmpp = true, .has_oui = true},
    // Vendor classes with an OUI.
    {.first = 0x30, .last = 0x4F, .payload_offset = 40, .payload_size = 216, .has_oui = true},
    {.first = 0x00, .last = 0xFF},
}};
// clang-format on

}  // namespace

const MadClassSpec& spec_of(MadClass mad_class) {
    const auto number = static_cast<std::uint8_t>(mad_class);
    return *std::ranges::find_if(classes,
                                 [&](const MadClassSpec& row) { return row.first <= number && number <= row.last; });
}

}  // namespace diag

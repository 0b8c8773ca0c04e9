#include "model/attributes.hpp"

#include <bit>

namespace diag {
namespace {

constexpr unsigned bit_of(Speed speed) { return static_cast<unsigned>(speed); }

PortInfo::Choices choices_in(std::uint64_t widths, std::uint64_t basic, std::uint64_t extended, std::uint64_t extended2,
                             Capabilities capabilities) {
    std::uint64_t speeds = (basic & 7) << bit_of(Speed::sdr);
    if (capabilities.has_extended_speeds()) speeds |= (extended & 15) << bit_of(Speed::fdr);
    if (capabilities.has_extended_speeds2()) speeds |= (extended2 & 1) << bit_of(Speed::xdr);
    unsigned lanes = 0;
    for (unsigned bit = 1; bit <= 16; bit *= 2) lanes |= (widths & bit) != 0 ? 1U << lanes_of(bit) : 0;
    return {static_cast<unsigned>(speeds), lanes};
}

}  // namespace

NodeInfo NodeInfo::of(NodeType type, PortNumber port_count, Guid guid) {
    NodeInfo info;
    info.write(base_version_field, 1);
    info.write(class_version_field, 1);
    info.write(type_field, static_cast<unsigned>(type));
    info.write(port_count_field, port_count);
    info.write(guid_field, guid.value);
    return info;
}

bool NodeInfo::is_plausible() const {
    return read(base_version_field) == 1 && type() >= NodeType::adapter && type() <= NodeType::router && guid() &&
           port_count() >= 1 && port_count() <= max_port_number && local_port() <= port_count() &&
           (local_port() != 0 || is_switch()) && read(class_version_field) == 1;
}

unsigned SwitchInfo::linear_top() const {
    const auto top = read<unsigned>(linear_top_field);
    const auto capacity = read<unsigned>(linear_capacity_field);
    if (top < 0xC000) return top;
    return capacity == 0 ? 0xBFFF : capacity - 1;
}

bool SwitchInfo::is_plausible() const {
    const bool has_one_kind_of_table = read(linear_capacity_field) == 0 || read(random_capacity_field) == 0;
    return has_one_kind_of_table && read(linear_capacity_field) <= 0xC000 && read(multicast_capacity_field) <= 0x4000 &&
           (read(multicast_top_field) == 0 || read(multicast_top_field) >= 0xBFFF);
}

Capabilities PortInfo::capabilities() const {
    const auto mask = read<std::uint32_t>(capability_mask_field);
    return {mask, (mask & 0x8000) != 0 ? read<std::uint16_t>(capability_mask2_field) : std::uint16_t{0}};
}

LinkRate PortInfo::active_rate(Capabilities capabilities) const {
    // Each field holds one bit, counted from the slowest speed that it covers.
    const auto speed_in = [&](Field field, Speed slowest, unsigned count) {
        for (unsigned bit = 0; bit < count; ++bit) {
            if (read(field) == 1U << bit) return static_cast<Speed>(static_cast<unsigned>(slowest) + bit);
        }
        return Speed::unknown;
    };
    Speed speed = speed_in(speed_active_field, Speed::sdr, 3);
    if (capabilities.has_extended_speeds() && read(ext_active_field) != 0)
        speed = speed_in(ext_active_field, Speed::fdr, 4);
    if (capabilities.has_extended_speeds2() && read(ext2_active_field) != 0) {
        speed = speed_in(ext2_active_field, Speed::xdr, 1);
    }
    return {lanes_of(read(width_active_field)), speed};
}

LinkRate PortInfo::Choices::best_with(Choices other) const {
    const auto highest = [](unsigned bits) { return static_cast<std::uint8_t>(std::bit_width(bits | 1) - 1); };
    return {highest(lanes & other.lanes), static_cast<Speed>(highest(speeds & other.speeds))};
}

PortInfo::Choices PortInfo::supported(Capabilities capabilities) const {
    return choices_in(read(width_supported_field), read(speed_supported_field), read(ext_supported_field),
                      read(ext2_supported_field), capabilities);
}

PortInfo::Choices PortInfo::enabled(Capabilities capabilities) const {
    constexpr std::uint64_t extended_speeds_off = 30;
    const std::uint64_t extended = read(ext_enabled_field) == extended_speeds_off ? 0 : read(ext_enabled_field);
    const Choices asked = choices_in(read(width_enabled_field), read(speed_enabled_field), extended,
                                     read(ext2_enabled_field), capabilities);
    const Choices possible = supported(capabilities);
    return {asked.speeds & possible.speeds, asked.lanes & possible.lanes};
}

void PortInfo::write_active_rate(LinkRate rate) {
    for (unsigned bit = 1; bit <= 16; bit *= 2) {
        if (lanes_of(bit) == rate.lanes) write(width_active_field, bit);
    }
    if (rate.speed == Speed::unknown) return;
    write(speed_active_field, 1U << (bit_of(std::min(rate.speed, Speed::qdr)) - bit_of(Speed::sdr)));
    if (rate.speed >= Speed::fdr)
        write(ext_active_field, 1U << (bit_of(std::min(rate.speed, Speed::ndr)) - bit_of(Speed::fdr)));
    if (rate.speed == Speed::xdr) write(ext2_active_field, 1);
}

bool PortInfo::is_plausible() const {
    // The upper bits of the three widths are reserved.
    const bool widths_fit = (read(width_enabled_field) < 32 || read(width_enabled_field) == 255) &&
                            read(width_supported_field) < 32 && read(width_active_field) < 32;
    return widths_fit && state() <= PortState::active_defer && physical_state() <= PhysicalState::test;
}

bool PortInfoExtended::runs_reed_solomon() const {
    const bool has_fec_mode = read<bool>({31, 1});
    const std::uint64_t mode = read({32, 16});
    return has_fec_mode && mode >= 2;  // 0 is no correction and 1 is Fire code; all later modes are Reed-Solomon
}

std::uint8_t lanes_of(std::uint64_t width_bit) {
    switch (width_bit) {
        case 1: return 1;
        case 2: return 4;
        case 4: return 8;
        case 8: return 12;
        case 16: return 2;
        default: return 0;
    }
}

}  // namespace diag

// The subnet management attributes that discovery needs. Each keeps its wire bytes, which saved fabrics store.
#pragma once

#include <array>
#include <string>

#include "core/bits.hpp"
#include "core/error.hpp"
#include "core/ids.hpp"
#include "core/link.hpp"

namespace diag {

struct Attribute {
    std::uint16_t id = 0;
    const char* name = "";
};

template <std::size_t Size>
struct WireBytes {
    std::array<std::uint8_t, Size> bytes{};

    template <class T = std::uint64_t>
    [[nodiscard]] T read(Field field) const {
        return get_as<T>(bytes, field);
    }
    void write(Field field, std::uint64_t value) { put(bytes, field, value); }
    bool operator==(const WireBytes&) const = default;
};

template <class Wire>
Wire decode(Bytes bytes, std::size_t offset = 0) {
    Wire wire;
    copy_from(bytes, offset, wire.bytes);
    return wire;
}

struct NodeDescription : WireBytes<64> {
    static constexpr Attribute attribute{0x10, "NodeDescription"};

    // Up to the first NUL; all 64 bytes if there is none.
    [[nodiscard]] std::string text() const { return {bytes.begin(), std::ranges::find(bytes, 0)}; }
};

struct NodeInfo : WireBytes<40> {
    static constexpr Attribute attribute{0x11, "NodeInfo"};
    static constexpr Field base_version_field{0, 8}, class_version_field{8, 8}, type_field{16, 8},
        port_count_field{24, 8}, system_image_guid_field{32, 64}, guid_field{96, 64}, port_guid_field{160, 64},
        partition_cap_field{224, 16}, device_id_field{240, 16}, local_port_field{288, 8}, vendor_id_field{296, 24};

    static NodeInfo of(NodeType type, PortNumber port_count, Guid guid);

    [[nodiscard]] NodeType type() const { return read<NodeType>(type_field); }
    [[nodiscard]] PortNumber port_count() const { return read<PortNumber>(port_count_field); }
    [[nodiscard]] Guid system_image_guid() const { return {read(system_image_guid_field)}; }
    [[nodiscard]] Guid guid() const { return {read(guid_field)}; }
    [[nodiscard]] Guid port_guid() const { return {read(port_guid_field)}; }
    [[nodiscard]] std::uint16_t device_id() const { return read<std::uint16_t>(device_id_field); }
    [[nodiscard]] PortNumber local_port() const { return read<PortNumber>(local_port_field); }  // where the SMP came in
    [[nodiscard]] std::uint32_t vendor_id() const { return read<std::uint32_t>(vendor_id_field); }
    [[nodiscard]] bool is_switch() const { return type() == NodeType::switch_node; }
    [[nodiscard]] bool is_plausible() const;
};

struct SwitchInfo : WireBytes<20> {
    static constexpr Attribute attribute{0x12, "SwitchInfo"};
    static constexpr Field linear_capacity_field{0, 16}, random_capacity_field{16, 16},
        multicast_capacity_field{32, 16}, linear_top_field{48, 16}, partition_cap_field{112, 16},
        enhanced_port0_field{132, 1}, multicast_top_field{144, 16};

    [[nodiscard]] bool has_enhanced_port0() const { return read<bool>(enhanced_port0_field); }
    // The last LID in its table. Some switches report one that no table can hold.
    [[nodiscard]] unsigned linear_top() const;
    [[nodiscard]] bool is_plausible() const;
};

// What a port says it can do. A switch says it once, on port 0.
struct Capabilities {
    std::uint32_t mask = 0;
    std::uint16_t mask2 = 0;

    [[nodiscard]] bool is_subnet_manager() const { return (mask & 0x2) != 0; }
    [[nodiscard]] bool has_extended_speeds() const { return (mask & 0x4000) != 0; }
    [[nodiscard]] bool has_extended_speeds2() const { return has_extended_speeds() && (mask2 & 0x800) != 0; }
    [[nodiscard]] bool has_port_info_extended() const { return (mask2 & 0x2) != 0; }
};

struct PortInfo : WireBytes<64> {
    static constexpr Attribute attribute{0x15, "PortInfo"};
    static constexpr Field m_key_field{0, 64}, subnet_prefix_field{64, 64}, lid_field{128, 16}, sm_lid_field{144, 16},
        capability_mask_field{160, 32}, local_port_field{224, 8}, width_enabled_field{232, 8},
        width_supported_field{240, 8}, width_active_field{248, 8}, speed_supported_field{256, 4}, state_field{260, 4},
        physical_state_field{264, 4}, m_key_protection_field{272, 2}, lmc_field{277, 3}, speed_active_field{280, 4},
        speed_enabled_field{284, 4}, neighbour_mtu_field{288, 4}, vl_cap_field{296, 4}, mtu_cap_field{332, 4},
        vl_stall_field{336, 3}, hoq_life_field{339, 5}, partition_enforcement_field{348, 2}, ext2_active_field{449, 2},
        ext2_supported_field{451, 2}, ext2_enabled_field{453, 3}, capability_mask2_field{480, 16},
        ext_active_field{496, 4}, ext_supported_field{500, 4}, ext_enabled_field{507, 5};
    static constexpr std::uint32_t knows_extended_speeds = 1U << 31;  // in the modifier

    [[nodiscard]] std::uint64_t subnet_prefix() const { return read(subnet_prefix_field); }
    [[nodiscard]] Lid lid() const { return {read<std::uint16_t>(lid_field)}; }
    [[nodiscard]] Lid sm_lid() const { return {read<std::uint16_t>(sm_lid_field)}; }
    [[nodiscard]] std::uint8_t lmc() const { return read<std::uint8_t>(lmc_field); }
    [[nodiscard]] bool needs_m_key_to_read() const { return read(m_key_protection_field) >= 2; }
    [[nodiscard]] bool holds(Lid other) const { return other.value >> lmc() == lid().value >> lmc(); }
    [[nodiscard]] PortState state() const { return read<PortState>(state_field); }
    [[nodiscard]] PhysicalState physical_state() const { return read<PhysicalState>(physical_state_field); }
    [[nodiscard]] Capabilities capabilities() const;
    // One bit for each Speed, and for each number of lanes.
    struct Choices {
        unsigned speeds = 0;
        unsigned lanes = 0;

        // The best that both ends have.
        [[nodiscard]] LinkRate best_with(Choices other) const;
    };
    [[nodiscard]] Choices supported(Capabilities capabilities) const;
    [[nodiscard]] Choices enabled(Capabilities capabilities) const;
    // The reverse of active_rate, for a port of which little else is known.
    void write_active_rate(LinkRate rate);
    // FDR10 reads as QDR here: MlnxExtPortInfo tells them apart.
    [[nodiscard]] LinkRate active_rate(Capabilities capabilities) const;
    [[nodiscard]] bool is_plausible() const;
};

// How much faster a link could be. `best` is the most that both of its ends offer.
struct Headroom {
    LinkRate active, best;

    [[nodiscard]] bool could_be_wider() const { return active.known() && best.lanes > active.lanes; }
    [[nodiscard]] bool could_be_quicker() const { return active.known() && best.speed > active.speed; }  // each lane
    [[nodiscard]] bool could_carry_more() const { return active.known() && best.data_gbps() > active.data_gbps(); }
};

// The port to leave a switch by, for each of 64 LIDs. The modifier is the block's number.
struct ForwardingBlock : WireBytes<64> {
    static constexpr Attribute attribute{0x19, "LinearForwardingTable"};
    static constexpr PortNumber no_route = 255;
};

struct SMInfo : WireBytes<21> {
    static constexpr Attribute attribute{0x20, "SMInfo"};
    static constexpr Field guid_field{0, 64}, sm_key_field{64, 64}, activity_field{128, 32}, priority_field{160, 4},
        state_field{164, 4};

    [[nodiscard]] Guid guid() const { return {read(guid_field)}; }
    [[nodiscard]] bool is_master() const { return read(state_field) == 3; }
    [[nodiscard]] bool is_discovering() const { return read(state_field) == 1; }
    [[nodiscard]] bool is_standby() const { return read(state_field) == 2; }
    [[nodiscard]] std::uint64_t priority() const { return read(priority_field); }
    [[nodiscard]] bool is_plausible() const { return read(state_field) <= 3; }
};

// Mellanox's ExtendedPortInfo. All of it is kept, since a Set must send back the settings that it does not change.
struct MlnxExtPortInfo : WireBytes<64> {
    static constexpr Attribute attribute{0xFF90, "MlnxExtPortInfo"};
    static constexpr Field change_enabled_field{24, 8}, fdr10_supported_field{63, 1}, fdr10_enabled_field{95, 1},
        fdr10_active_field{127, 1};

    static bool is_known_to(const NodeInfo& node) { return node.vendor_id() == 0x02C9 || node.vendor_id() == 0x119F; }
    [[nodiscard]] bool runs_fdr10() const { return read<bool>(fdr10_active_field); }
};

struct PortInfoExtended : WireBytes<64> {
    static constexpr Attribute attribute{0x33, "PortInfoExtended"};

    [[nodiscard]] bool runs_reed_solomon() const;
};

// The lanes of one bit of a width field; 0 for anything else.
std::uint8_t lanes_of(std::uint64_t width_bit);

}  // namespace diag

// What kind of node, and what state, width and speed of link: the same words for local and remote ports.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/fields.hpp"

namespace diag {

// The wire's values; those above 3 are the kernel's own.
enum class NodeType : std::uint8_t { unknown, adapter, switch_node, router, iwarp, usnic, usnic_udp, unspecified };
enum class PortState : std::uint8_t { unknown, down, init, armed, active, active_defer };
enum class PhysicalState : std::uint8_t { unknown, sleep, polling, disabled, training, link_up, recovery, test };
enum class Speed : std::uint8_t { unknown, sdr, ddr, qdr, fdr10, fdr, edr, hdr, ndr, xdr };

// Lower-case names, as JSON has them. Empty for a value that is unknown.
std::string_view name_of(NodeType type);
std::string_view title_of(NodeType type);  // as the stock tools print it
NodeType parse_node_type(std::string_view name);
std::string_view name_of(PortState state);
std::string_view name_of(PhysicalState state);

std::string_view title_of(PhysicalState state);  // as the stock tools print it

std::string_view name_of(Speed speed);     // "HDR"
Speed parse_speed(std::string_view name);  // any letter case
double lane_signalling_gbps(Speed speed);  // 0 if unknown
double lane_data_gbps(Speed speed);        // 0 if unknown

struct LinkRate {
    std::uint8_t lanes = 0;  // 0 if unknown
    Speed speed = Speed::unknown;

    [[nodiscard]] bool known() const { return lanes != 0 && speed != Speed::unknown; }
    [[nodiscard]] double data_gbps() const { return lanes * lane_data_gbps(speed); }
    [[nodiscard]] double signalling_gbps() const { return lanes * lane_signalling_gbps(speed); }
    bool operator==(const LinkRate&) const = default;
};

constexpr void describe(auto& field, Type<LinkRate> /*type*/) {
    field("width_lanes", &LinkRate::lanes);
    field("speed", &LinkRate::speed);
}

std::string to_string(LinkRate rate);  // "4X HDR"

}  // namespace diag

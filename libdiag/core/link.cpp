#include "core/link.hpp"

#include <array>

#include "core/text.hpp"

namespace diag {
namespace {

struct SpeedFacts {
    std::string_view name;
    double signalling_gbps;
    double data_gbps;
};

// In the order of Speed.
constexpr std::array<SpeedFacts, 10> speeds{{
    {"", 0, 0},
    {"SDR", 2.5, 2},
    {"DDR", 5, 4},
    {"QDR", 10, 8},
    {"FDR10", 10.3125, 10},
    {"FDR", 14.0625, 13.64},
    {"EDR", 25.78125, 25},
    {"HDR", 53.125, 50},
    {"NDR", 106.25, 100},
    {"XDR", 212.5, 200},
}};

template <class Table, class Enum>
typename Table::value_type entry_for(const Table& table, Enum value) {
    const auto index = static_cast<std::size_t>(value);
    return table[index < table.size() ? index : 0];
}

template <std::size_t N>
using Names = std::array<std::string_view, N>;

}  // namespace

std::string_view name_of(NodeType type) {
    return entry_for(Names<8>{"", "ca", "switch", "router", "rnic", "usnic", "usnic_udp", "unspecified"}, type);
}

NodeType parse_node_type(std::string_view name) {
    for (unsigned type = 1; type <= static_cast<unsigned>(NodeType::unspecified); ++type) {
        if (equals_any_case(name, name_of(static_cast<NodeType>(type)))) return static_cast<NodeType>(type);
    }
    return NodeType::unknown;
}

std::string_view name_of(PortState state) {
    return entry_for(Names<6>{"", "down", "init", "armed", "active", "active_defer"}, state);
}

std::string_view name_of(PhysicalState state) {
    return entry_for(Names<8>{"", "sleep", "polling", "disabled", "training", "link_up", "recovery", "test"}, state);
}

std::string_view title_of(PhysicalState state) {
    return entry_for(Names<8>{"", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp",
                              "LinkErrorRecovery", "PhyTest"},
                     state);
}

std::string_view name_of(Speed speed) { return entry_for(speeds, speed).name; }
double lane_signalling_gbps(Speed speed) { return entry_for(speeds, speed).signalling_gbps; }
double lane_data_gbps(Speed speed) { return entry_for(speeds, speed).data_gbps; }

Speed parse_speed(std::string_view name) {
    for (std::size_t index = 1; index < speeds.size(); ++index) {
        if (equals_any_case(name, speeds[index].name)) return static_cast<Speed>(index);
    }
    return Speed::unknown;
}

std::string to_string(LinkRate rate) {
    return rate.known() ? std::to_string(rate.lanes) + "X " + std::string(name_of(rate.speed)) : "an unknown rate";
}

std::string_view title_of(NodeType type) {
    if (type == NodeType::adapter) return "Channel Adapter";
    if (type == NodeType::switch_node) return "Switch";
    return type == NodeType::router ? "Router" : "UNKNOWN";
}

}  // namespace diag

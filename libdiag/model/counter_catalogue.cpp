#include "model/counter_catalogue.hpp"

#include "core/text.hpp"

namespace diag {
namespace {

namespace table {

using enum Counter;
using enum CounterRole;

// clang-format off
constexpr std::array<CounterSpec, counter_count> catalogue{{
    {xmit_data, "PortXmitData", "transmit_data_bytes", "port_xmit_data",
     Unit::data, traffic, {192, 32}, 12, {64, 64}, 0},
    {rcv_data, "PortRcvData", "receive_data_bytes", "port_rcv_data",
     Unit::data, traffic, {224, 32}, 13, {128, 64}, 1},
    {xmit_packets, "PortXmitPkts", "transmit_packets", "port_xmit_packets",
     Unit::packets, traffic, {256, 32}, 14, {192, 64}, 2},
    {rcv_packets, "PortRcvPkts", "receive_packets", "port_rcv_packets",
     Unit::packets, traffic, {288, 32}, 15, {256, 64}, 3},
    {unicast_xmit_packets, "PortUnicastXmitPkts", "unicast_transmit_packets", "unicast_xmit_packets",
     Unit::packets, cast_traffic, {}, 0, {320, 64}, 4},
    {unicast_rcv_packets, "PortUnicastRcvPkts", "unicast_receive_packets", "unicast_rcv_packets",
     Unit::packets, cast_traffic, {}, 0, {384, 64}, 5},
    {multicast_xmit_packets, "PortMulticastXmitPkts", "multicast_transmit_packets", "multicast_xmit_packets",
     Unit::packets, cast_traffic, {}, 0, {448, 64}, 6},
    {multicast_rcv_packets, "PortMulticastRcvPkts", "multicast_receive_packets", "multicast_rcv_packets",
     Unit::packets, cast_traffic, {}, 0, {512, 64}, 7},
    {symbol_errors, "SymbolErrorCounter", "symbol_error", "symbol_error",
     Unit::events, signal_error, {32, 16}, 0, {576, 64}, 16},
    {link_error_recoveries, "LinkErrorRecoveryCounter", "link_error_recovery", "link_error_recovery",
     Unit::events, signal_error, {48, 8}, 1, {640, 64}, 17},
    {link_downed, "LinkDownedCounter", "link_downed", "link_downed",
     Unit::events, flap, {56, 8}, 2, {704, 64}, 18},
    {rcv_errors, "PortRcvErrors", "receive_errors", "port_rcv_errors",
     Unit::events, signal_error, {64, 16}, 3, {768, 64}, 19},
    {rcv_remote_physical_errors, "PortRcvRemotePhysicalErrors", "receive_remote_physical_errors",
     "port_rcv_remote_physical_errors", Unit::events, echo, {80, 16}, 4, {832, 64}, 20},
    {rcv_switch_relay_errors, "PortRcvSwitchRelayErrors", "receive_switch_relay_errors", "port_rcv_switch_relay_errors",
     Unit::events, echo, {96, 16}, 5, {896, 64}, 21},
    {xmit_discards, "PortXmitDiscards", "transmit_discards", "port_xmit_discards",
     Unit::events, discard, {112, 16}, 6, {960, 64}, 22},
    {xmit_constraint_errors, "PortXmitConstraintErrors", "transmit_constraint_errors", "port_xmit_constraint_errors",
     Unit::events, discard, {128, 8}, 7, {1024, 64}, 23},
    {rcv_constraint_errors, "PortRcvConstraintErrors", "receive_constraint_errors", "port_rcv_constraint_errors",
     Unit::events, discard, {136, 8}, 8, {1088, 64}, 24},
    {local_link_integrity_errors, "LocalLinkIntegrityErrors", "local_link_integrity_errors",
     "local_link_integrity_errors", Unit::events, signal_error, {152, 4}, 9, {1152, 64}, 25},
    {excessive_buffer_overruns, "ExcessiveBufferOverrunErrors", "excessive_buffer_overrun_errors",
     "excessive_buffer_overrun_errors", Unit::events, signal_error, {156, 4}, 10, {1216, 64}, 26},
    {vl15_dropped, "VL15Dropped", "vl15_dropped", "VL15_dropped",
     Unit::events, echo, {176, 16}, 11, {1280, 64}, 27},
    {xmit_wait, "PortXmitWait", "transmit_wait_ticks", "port_xmit_wait",
     Unit::ticks, wait, {320, 32}, 16, {1344, 64}, 28, 0x1000},
    {qp1_dropped, "QP1Dropped", "qp1_dropped", "",
     Unit::events, echo, {160, 16}, 17, {1408, 64}, 29, 0x8000, false},
}};

// clang-format on

}  // namespace table

using table::catalogue;

}  // namespace

std::span<const CounterSpec, counter_count> all_counters() { return catalogue; }

std::optional<Counter> find_counter(std::string_view name) {
    for (const CounterSpec& spec : catalogue) {
        if (equals_any_case(name, spec.stock_name) || equals_any_case(name, spec.name)) return spec.id;
    }
    return std::nullopt;
}

void CounterSet::overlay(const CounterSet& better) {
    for (const CounterSpec& spec : catalogue) {
        if (const auto reading = better[spec.id]) set(spec.id, *reading);
    }
}

}  // namespace diag

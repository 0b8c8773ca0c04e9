// Every standard counter, described once: its names, unit, widths, and place in each source.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "core/bits.hpp"
#include "core/fields.hpp"

namespace diag {

// Histories store these numbers: add at the end, and never renumber.
enum class Counter : std::uint8_t {
    xmit_data,
    rcv_data,
    xmit_packets,
    rcv_packets,
    unicast_xmit_packets,
    unicast_rcv_packets,
    multicast_xmit_packets,
    multicast_rcv_packets,
    symbol_errors,
    link_error_recoveries,
    link_downed,
    rcv_errors,
    rcv_remote_physical_errors,
    rcv_switch_relay_errors,
    xmit_discards,
    xmit_constraint_errors,
    rcv_constraint_errors,
    local_link_integrity_errors,
    excessive_buffer_overruns,
    vl15_dropped,
    xmit_wait,
    qp1_dropped,
};
inline constexpr std::size_t counter_count = 22;

enum class Unit : std::uint8_t { data, packets, events, ticks };

// What it means when a counter grows.
enum class CounterRole : std::uint8_t {
    traffic,       // all that the port carries
    cast_traffic,  // its unicast or multicast part
    signal_error,  // the cable or its transceivers damage packets
    flap,          // the link went down
    discard,       // packets were thrown away for another reason
    echo,          // another link's fault is passed on, or multicast and sweeps leave their trace
    wait,          // the port had something to send, and no credit
};

struct CounterSpec {
    Counter id;
    std::string_view stock_name;  // PortXmitData
    std::string_view name;        // transmit_data_bytes, in JSON and CSV
    std::string_view sysfs_name;  // below counters/; empty if the kernel has none
    Unit unit;
    CounterRole role;
    Field narrow;         // in PortCounters; width 0 if it is not there
    unsigned narrow_bit;  // in a reset mask: CounterSelect is bits 0 to 15, and CounterSelect2 follows
    Field wide;           // in PortCountersExtended
    unsigned wide_bit;
    std::uint16_t capability = 0;  // the bit of ClassPortInfo without which an agent does not keep it
    bool has_threshold = true;     // an error scan reports and clears it, unless it counts traffic

    [[nodiscard]] bool counts_traffic() const {
        return role == CounterRole::traffic || role == CounterRole::cast_traffic;
    }
    [[nodiscard]] bool counts_errors() const { return !counts_traffic() && role != CounterRole::wait; }
    [[nodiscard]] bool is_scanned() const { return has_threshold && !counts_traffic(); }
};

// In the order of Counter.
std::span<const CounterSpec, counter_count> all_counters();
inline const CounterSpec& spec_of(Counter counter) { return all_counters()[static_cast<std::size_t>(counter)]; }

// By its stock name or ours, in any letter case.
std::optional<Counter> find_counter(std::string_view name);

struct Reading {
    std::uint64_t raw = 0;
    std::uint8_t width = 64;
    std::uint8_t scale = 1;  // bytes in one step of a data counter: 4, except in hw_counters/

    // Counters stick at all ones. The true value is then unknown, and so is its growth.
    [[nodiscard]] bool saturated() const { return raw == all_ones(width); }
    // In the unit that CounterSpec::name says. None if that does not fit 64 bits.
    [[nodiscard]] std::optional<std::uint64_t> value() const {
        return raw <= UINT64_MAX / scale ? std::optional(raw * scale) : std::nullopt;
    }
    // In the stock tools' unit, which for data is 4 bytes.
    [[nodiscard]] std::uint64_t stock_value(Unit unit) const {
        return unit == Unit::data && scale == 1 ? raw / 4 : raw;
    }
    bool operator==(const Reading&) const = default;
};

constexpr void describe(auto& field, Type<Reading> /*type*/) {
    field("raw", &Reading::raw);
    field("width_bits", &Reading::width);
    field("scale", &Reading::scale);
}

// One port's counters. What the source does not provide is absent, never 0.
class CounterSet {
public:
    [[nodiscard]] std::optional<Reading> operator[](Counter counter) const {
        const auto at = static_cast<std::size_t>(counter);
        return widths_[at] == 0 ? std::nullopt : std::optional(Reading{raw_[at], widths_[at], scales_[at]});
    }
    void set(Counter counter, Reading reading) {
        const auto at = static_cast<std::size_t>(counter);
        raw_[at] = reading.raw;
        widths_[at] = reading.width;
        scales_[at] = reading.scale;
    }
    // Takes over all that `better` has.
    void overlay(const CounterSet& better);
    [[nodiscard]] bool empty() const { return *this == CounterSet{}; }
    bool operator==(const CounterSet&) const = default;

private:
    std::array<std::uint64_t, counter_count> raw_{};
    std::array<std::uint8_t, counter_count> widths_{};
    std::array<std::uint8_t, counter_count> scales_{};
};

}  // namespace diag

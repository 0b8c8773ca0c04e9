// What each driver's own counters mean. A name that no table has is passed on, and never judged.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fields.hpp"
#include "model/counter_catalogue.hpp"

namespace diag {

enum class Driver : std::uint8_t { unknown, mlx5, bnxt_re, irdma, ionic, erdma, efa, rxe, hns };
std::string_view name_of(Driver driver);  // empty if unknown
constexpr Driver last_of(Driver /*any*/) { return Driver::hns; }

struct NamedCounter {
    std::string name;  // as the driver has it, which may need escaping
    std::uint64_t value = 0;
    bool operator==(const NamedCounter&) const = default;
};

constexpr void describe(auto& field, Type<NamedCounter> /*type*/) {
    field("name", &NamedCounter::name, Text::counter);
    field("value", &NamedCounter::value);
}

inline std::optional<std::uint64_t> value_in(const std::vector<NamedCounter>& counters, std::string_view name) {
    const auto found = std::ranges::find(counters, name, &NamedCounter::name);
    return found == counters.end() ? std::nullopt : std::optional(found->value);
}

struct DriverCounter {
    enum class Kind : std::uint8_t {
        error,
        loss,
        congestion,
        traffic,
        routine,
        gauge,
        flow_control,  // pauses, and Ethernet discards, which a lossy fabric has by design
        flap
    };
    // What an error or a loss points to.
    enum class Sign : std::uint8_t {
        none,
        corruption,  // packets arrive damaged
        adapter,     // it cannot do its work
        gave_up,     // a connection failed, which a dead peer also causes
        receiver,    // a program had no buffer ready
        program,     // it asked for something that is not allowed
        resent,      // packets went missing on the way
        timeout,     // no acknowledgement came: the peer may just have died
        dropped,     // this adapter threw packets away
        by_design,   // the transport resends as a matter of course
    };

    Kind kind;
    Sign sign;
    std::uint8_t width;
    Unit unit;
    std::optional<Counter> standard{};  // that it is, or is a part of. Drivers count data in bytes
    std::string_view includes{};        // a routine counter whose counts are in this one too
};

// From the kernel module's name if that is known, and otherwise from the counters' names.
Driver driver_of(std::string_view module, const std::vector<NamedCounter>& counters);

// Drivers that share a name differ only in its width, so all else can be looked up without one. Null if unknown.
const DriverCounter* find_driver_counter(std::string_view name, Driver driver = Driver::unknown);

std::optional<Counter> counter_for_driver_name(std::string_view name);
bool counts_trouble(std::string_view name);  // errors, and losses that are not by design
bool counts_retransmissions(std::string_view name);
bool counts_congestion(std::string_view name);
bool counts_flow_control(std::string_view name);
bool is_gauge(std::string_view name);

// Those that have counted trouble, beyond the routine counts that they include.
std::vector<NamedCounter> troubles_among(const std::vector<NamedCounter>& counters);

}  // namespace diag

// The catalogue's counters in the two main PerfMgt attributes.
#pragma once

#include "mad/perf.hpp"
#include "model/counter_catalogue.hpp"

namespace diag {

enum class Width : std::uint8_t { narrow, wide };  // PortCounters, and PortCountersExtended

constexpr Attribute attribute_of(Width width) {
    return width == Width::narrow ? port_counters : port_counters_extended;
}
constexpr Field counter_select2_field(Width width) { return width == Width::narrow ? Field{144, 8} : Field{32, 32}; }

// Whether an agent says that it keeps a counter in that attribute.
bool is_advertised(Counter counter, Width width, PerfCapabilities capabilities);

// Only what is advertised.
CounterSet decode_counters(const PerfPayload& payload, Width width, PerfCapabilities capabilities);

// The reset mask for all that is advertised.
std::uint64_t full_reset_mask(Width width, PerfCapabilities capabilities);

Task<Result<void>> clear_counters(Engine& engine, Address agent, PortNumber port, Width width, std::uint64_t mask);

}  // namespace diag

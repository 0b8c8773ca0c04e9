// Typed requests to a performance management agent.
#pragma once

#include "mad/engine.hpp"
#include "model/attributes.hpp"

namespace diag {

inline constexpr Field port_select_field{8, 8};
inline constexpr Field counter_select_field{16, 16};

// An agent's ClassPortInfo.
struct PerfCapabilities {
    std::uint16_t mask = 0;
    std::uint32_t mask2 = 0;

    [[nodiscard]] bool sums_all_ports() const { return (mask & 0x0100) != 0; }
    [[nodiscard]] bool has_extended() const { return (mask & 0x0600) != 0; }
    [[nodiscard]] bool has_cast_counters() const { return (mask & 0x0200) != 0; }  // unicast and multicast

    [[nodiscard]] bool has_reed_solomon_counters() const { return (mask & 0x4000) != 0; }

    [[nodiscard]] bool has_extended_errors() const { return has_extended() && (mask2 & 0x2) != 0; }
    bool operator==(const PerfCapabilities&) const = default;
};

inline constexpr Attribute port_counters{0x12, "PortCounters"};
inline constexpr Attribute port_counters_extended{0x1D, "PortCountersExtended"};

using PerfPayload = WireBytes<192>;

Task<Result<PerfCapabilities>> read_perf_capabilities(Engine& engine, Address agent,
                                                      Duration time_limit = Duration::max());
Task<Result<PerfPayload>> perf_get(Engine& engine, Address agent, Attribute attribute, PortNumber port);

// A Set, which clears the counters that the select fields of `selection` name.
Task<Result<void>> perf_clear(Engine& engine, Address agent, Attribute attribute, PortNumber port,
                              PerfPayload selection);

}  // namespace diag

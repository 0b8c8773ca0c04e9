#include "query/counters/mad_source.hpp"

namespace diag {

bool is_advertised(Counter counter, Width width, PerfCapabilities capabilities) {
    const CounterSpec& spec = spec_of(counter);
    if ((capabilities.mask & spec.capability) != spec.capability) return false;
    if (width == Width::narrow) return spec.narrow.width != 0;
    if (spec.role == CounterRole::traffic) return true;  // an agent that answers the attribute at all has these
    return spec.role == CounterRole::cast_traffic ? capabilities.has_cast_counters()
                                                  : capabilities.has_extended_errors();
}

CounterSet decode_counters(const PerfPayload& payload, Width width, PerfCapabilities capabilities) {
    CounterSet counters;
    for (const CounterSpec& spec : all_counters()) {
        if (!is_advertised(spec.id, width, capabilities)) continue;
        const Field field = width == Width::narrow ? spec.narrow : spec.wide;
        const std::uint8_t scale = spec.unit == Unit::data ? 4 : 1;
        counters.set(spec.id, {payload.read(field), static_cast<std::uint8_t>(field.width), scale});
    }
    return counters;
}

std::uint64_t full_reset_mask(Width width, PerfCapabilities capabilities) {
    std::uint64_t mask = 0;
    for (const CounterSpec& spec : all_counters()) {
        if (is_advertised(spec.id, width, capabilities))
            mask |= 1ULL << (width == Width::narrow ? spec.narrow_bit : spec.wide_bit);
    }
    return mask;
}

Task<Result<void>> clear_counters(Engine& engine, Address agent, PortNumber port, Width width, std::uint64_t mask) {
    PerfPayload selection;
    selection.write(counter_select_field, mask);
    selection.write(counter_select2_field(width), mask >> 16);
    return perf_clear(engine, agent, attribute_of(width), port, selection);
}

}  // namespace diag

#include "model/fabric_past.hpp"

namespace diag {

std::optional<Incident::Kind> incident_kind_of(std::string_view counter) {
    using Kind = Incident::Kind;

    if (const auto standard = find_counter(counter)) {
        if (standard == Counter::xmit_constraint_errors || standard == Counter::rcv_constraint_errors)
            return Kind::wrong_partition;

        switch (spec_of(*standard).role) {
            case CounterRole::flap: return Kind::flap;
            case CounterRole::signal_error: return Kind::errors;
            case CounterRole::discard: return Kind::discards;
            default: return std::nullopt;
        }
    }

    // A driver's retransmissions and failed requests are the failure itself, wherever its cause is.
    const DriverCounter* known = find_driver_counter(counter);
    if (known == nullptr) return std::nullopt;
    if (known->kind == DriverCounter::Kind::flap) return Kind::flap;
    return known->sign == DriverCounter::Sign::corruption ? std::optional(Kind::errors) : std::nullopt;
}

const PortFacts& PortLife::facts_at(WallTime time) const {
    const PortFacts* found = &facts.at(0).second;
    for (const auto& [since, each] : facts) {
        if (since <= time) found = &each;
    }
    return *found;
}

}  // namespace diag

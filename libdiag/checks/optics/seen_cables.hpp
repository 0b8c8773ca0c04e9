// Cables with what both their ends tell.
#pragma once

#include "checks/finding.hpp"
#include "model/ber_limits.hpp"

namespace diag {

inline constexpr std::array<std::pair<const char*, std::optional<double> BitErrorRates::*>, 3> kinds_of_ber{
    {{"symbol", &BitErrorRates::symbol}, {"effective", &BitErrorRates::effective}, {"raw", &BitErrorRates::raw}}};

// A link is not up on a lane with less, so such a lane is another port's.
inline constexpr double dark_mw = 0.002;

struct SeenCable {
    struct Side {
        End at;
        const CableEnd* told;  // null if it was not read
        BitErrorRates most{};

        [[nodiscard]] Place place() const { return {at}; }
        [[nodiscard]] const Module* module() const {
            return told != nullptr && told->module ? &*told->module : nullptr;
        }
    };
    std::vector<Side> sides;  // one, if the far end is not known
    LinkRate rate{};
    bool is_up = false;

    [[nodiscard]] Place place(std::size_t first) const;
    // How far it is from the nearest limit, in decibels: of light, or ten for each tenfold of a bit error rate.
    [[nodiscard]] std::optional<double> margin_db() const;
};

// Without the empty cages, unless `with_empty`.
std::vector<SeenCable> seen_cables(const Snapshot& snapshot, const BerLimits& limits, bool with_empty = false);

}  // namespace diag

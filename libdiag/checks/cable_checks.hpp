// Cables with what both their ends tell.
#pragma once

#include "checks/checks.hpp"

namespace diag {

struct SeenCable {
    struct Side {
        End at;
        const CableEnd* told;  // null if it was not read
        BitErrorRates most{};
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
// Gives the ends in each finding their serial numbers.
void add_serials(Findings& findings, const Snapshot& snapshot);

}  // namespace diag

// Which error counts are worth reporting.
#pragma once

#include <vector>

#include "core/error.hpp"
#include "core/log.hpp"
#include "model/counter_catalogue.hpp"

namespace diag {

inline constexpr std::string_view default_thresholds_path = "/etc/infiniband-diags/error_thresholds";

using Thresholds = std::vector<std::pair<Counter, std::uint64_t>>;  // in the file's order; the last one counts

// Lines of "SymbolErrorCounter=10". A name that is no counter is passed over with a notice.
Result<Thresholds> parse_thresholds(std::string_view content, std::string_view file, const Log& log);

struct ErrorRules {
    Thresholds thresholds{};
    std::vector<Counter> suppressed{};

    // The error counters above their thresholds, in the order in which they are printed.
    [[nodiscard]] std::vector<Counter> exceeded(const CounterSet& counters) const;
};

}  // namespace diag

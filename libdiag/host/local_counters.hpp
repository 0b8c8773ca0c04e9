// A local port's counters from sysfs: no MAD, no root, and no way to clear them.
#pragma once

#include <string>
#include <vector>

#include "host/inventory.hpp"
#include "model/counter_catalogue.hpp"
#include "model/driver_counters.hpp"

namespace diag {

struct LocalCounters {
    enum class Source : std::uint8_t { none, counters, hw_counters, ethtool };

    Source source = Source::none;  // of `standard`
    Driver driver_type = Driver::unknown;
    CounterSet standard;               // from counters/, or else what hw_counters/ has of the same meaning
    std::vector<NamedCounter> driver;  // all of hw_counters/, and what the catalogue does not know in counters/
};

std::string_view name_of(LocalCounters::Source source);

// One outcome for each port, in order. The devices are read side by side.
std::vector<Result<LocalCounters>> read_local_counters(Sysfs& sysfs, const std::vector<LocalPort>& ports);
Result<LocalCounters> read_local_counters(Sysfs& sysfs, const LocalPort& port);

}  // namespace diag

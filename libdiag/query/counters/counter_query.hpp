// Reads or clears one group of counters on one node, from the best source that the port has.
#pragma once

#include "host/local_counters.hpp"
#include "query/counters/groups.hpp"
#include "query/discover/resolve.hpp"

namespace diag {

// How long a local port without SMI gets to answer its own MAD. Most RoCE drivers never do.
inline constexpr milliseconds local_mad_timeout{100};

struct CounterQuery {
    enum class Source : std::uint8_t { automatic, mad, sysfs };

    Destination destination{};
    const CounterGroup* group = &main_group(Width::narrow);
    std::vector<PortNumber> ports{};  // none: the default. 255 is all of them
    bool sum = false;                 // of `ports`, or of all if there are none
    bool each = false;                // one page for each port, even with `sum`
    bool read = true;
    bool clear = false;
    std::optional<std::uint64_t> clear_mask{};
    Source source = Source::automatic;
    bool driver_counters = false;  // hw_counters/ under its own names
};

struct CounterPage {
    PortNumber port;  // 255 for a sum
    std::vector<CounterLine> lines;
};

struct CounterReport {
    std::optional<Address> agent{};  // none if the source is sysfs
    PerfCapabilities capabilities{};
    LocalCounters::Source sysfs_source = LocalCounters::Source::none;
    const CounterGroup* group = nullptr;
    std::vector<CounterPage> pages{};
    std::vector<PortNumber> cleared{};
    std::vector<Error> errors{};  // of single ports; the others are still read
};

Task<Result<CounterReport>> run_query(Session& session, Sysfs& sysfs, const CounterQuery& query);

// All of one port's counters, from the source that `run_query` would use. Without `port`, it is the one that the
// destination names, or that its route arrives at.
Task<Result<LocalCounters>> read_port_counters(Session& session, Sysfs& sysfs, Destination destination,
                                               std::optional<PortNumber> port);

}  // namespace diag

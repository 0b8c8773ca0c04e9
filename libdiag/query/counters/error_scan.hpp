// Finds the ports with errors, and clears counters if told to.
#pragma once

#include <map>
#include <set>

#include "analysis/error_rules.hpp"
#include "host/local_counters.hpp"
#include "query/counters/sweep.hpp"
#include "query/discover/local_view.hpp"

namespace diag {

struct ScanOptions {
    ErrorRules rules{};
    bool traffic_only = false;  // every port's traffic, and no errors
    bool with_traffic = false;  // of the ports with errors
    bool details = false;
    bool clear_errors = false;
    bool clear_traffic = false;
    std::vector<NodeType> types{};  // none: every type
    std::set<NodeIndex> only{};     // none: every node

    [[nodiscard]] bool covers(const Topology& topology, NodeIndex node) const;
};

struct PortReport {
    PortRef at;  // port 255 is a switch's sum
    CounterSet counters{};
    std::vector<Counter> exceeded{};
    std::map<Counter, std::vector<NamedCounter>> details{};  // the reasons for an error counter; only those above 0
    std::vector<NamedCounter> driver{};                      // a local driver's own errors
};

struct Scan {
    std::vector<PortReport> reports;  // by node; a switch's sum comes before its ports
    std::size_t nodes_checked = 0;
    std::size_t ports_checked = 0;
    std::size_t failed_queries = 0;
    std::map<PortRef, Error> failures;
};

// A switch is first asked for the sum of its ports, and for each port only if that shows errors.
Task<Scan> scan_errors(Session& session, const Topology& topology, const Paths& paths, const ScanOptions& options);

// The same from sysfs, where nothing can be cleared.
Scan scan_local_errors(Sysfs& sysfs, const LocalView& view, const ScanOptions& options);

}  // namespace diag

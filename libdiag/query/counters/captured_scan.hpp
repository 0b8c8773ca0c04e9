// The error scan on the counters of a capture.
#pragma once

#include "model/snapshot.hpp"
#include "query/counters/error_scan.hpp"

namespace diag {

struct CapturedScan {
    Scan scan{};
    std::vector<Problem> problems{};  // as they were noted then. They are not among the scan's failures
};

// `topology` is that of one of the snapshot's fabrics. A switch's sum is that of its ports in the capture.
// It fails if the capture has no counters of that fabric, and for what only a live fabric can do.
Result<CapturedScan> scan_captured_errors(const Snapshot& snapshot, const Topology& topology,
                                          const ScanOptions& options);

// The ports of the host on which it was taken, for a capture without a fabric. `topology` gets a node for each device.
Result<CapturedScan> scan_captured_host(const Snapshot& snapshot, Topology& topology, const ScanOptions& options);

}  // namespace diag

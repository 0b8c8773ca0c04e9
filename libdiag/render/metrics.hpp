// A sample as Prometheus metrics. docs/metrics.md lists the names, which are a promise.
#pragma once

#include "checks/checks.hpp"
#include "render/prometheus.hpp"
#include "store/gauges.hpp"
#include "store/ledger.hpp"

namespace diag {

struct Scope {
    bool local;
    bool fabric;
};

struct MetricsInput {
    const Sample& sample;
    const std::vector<Totals>& totals;
    const std::vector<Vanished>& vanished;
    Scope scope;
    bool stored;
    bool lean = false;  // at most 8 series for a healthy port of the fabric
    const Diagnosis* diagnosis = nullptr;
    std::span<const CableGauges> cables{};
};
void write_metrics(MetricWriter& out, const MetricsInput& input);

// The totals in what `write_metrics` wrote earlier.
class PublishedTotals {
public:
    void add_text(std::string_view piece);
    [[nodiscard]] Totals of(const PortSample& port) const;

private:
    std::string unfinished_line_;
    std::unordered_map<std::uint64_t, std::uint64_t> by_series_;  // by its hash; only those above 0
};
// From the first few kilobytes of the same.
bool tells_of_store_errors(std::string_view start);

}  // namespace diag

// A sample as Prometheus metrics. docs/metrics.md lists the names, which are a promise.
#pragma once

#include "render/prometheus.hpp"
#include "store/ledger.hpp"

namespace diag {

struct Scope {
    bool local;
    bool fabric;
};

void write_metrics(MetricWriter& out, const Sample& sample, const std::vector<Totals>& totals, Scope scope,
                   bool stored);

}  // namespace diag

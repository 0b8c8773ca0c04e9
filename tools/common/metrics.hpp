// A sample as Prometheus metrics. docs/metrics.md lists the names, which are a promise.
#pragma once

#include "history/ledger.hpp"
#include "report/prometheus.hpp"

namespace diag::cli {

struct Scope {
    bool local;
    bool fabric;
};

void write_metrics(MetricWriter& out, const Sample& sample, const std::vector<Totals>& totals, Scope scope,
                   bool stored);

}  // namespace diag::cli

// A sample, or the result of probes between hosts, as Prometheus metrics.
#pragma once

#include "analysis/mesh/suspect.hpp"
#include "checks/diagnosis.hpp"
#include "render/prometheus.hpp"
#include "store/gauges.hpp"
#include "store/ledger.hpp"

namespace diag {

struct Scope {
    bool local;
    bool fabric;
};

struct AcknowledgedPorts {
    std::set<PortId> without_link{};  // these count only while they have none
    std::multimap<PortId, std::string_view> by_check{};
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
    std::span<const std::string> fabric_names{};  // one for each subnet of the sample
    AcknowledgedPorts acknowledged{};
    Isolations isolations{};
};
void write_metrics(MetricWriter& out, const MetricsInput& input);

struct MeshResult {
    const Mesh& mesh;
    const std::vector<Suspect>& suspects;
    WallTime time;
};
void write_metrics(MetricWriter& out, const MeshResult& result);
std::string place_label(const Suspect& suspect);  // which the text has too

}  // namespace diag

// What --listen serves: the metrics, the findings and the page of the latest sample.
#pragma once

#include "cli/tool.hpp"
#include "ibcollect/web_server.hpp"
#include "render/metrics.hpp"
#include "workflows/snapshot_builder.hpp"

namespace diag::cli {

class Service {
public:
    explicit Service(Tool& tool);

    // Runs the checks. `topology` is null if the sample has none, and `ports` if it has no local ones.
    const Diagnosis& examine(const Sample& sample, const std::vector<Vanished>& vanished, const Topology* topology,
                             const PortSelector* ports, const CableSurvey* cables);
    void publish_metrics(const MetricsInput& input);
    void publish_findings();  // of the last `examine`

private:
    Tool& tool_;
    CommandLine checks_;  // ibdoctor's options
    CheckSettings settings_;
    seconds reload_every_;
    SnapshotBuilder builder_;
    Snapshot snapshot_;
    Diagnosis diagnosis_;
    WebServer server_;
};

}  // namespace diag::cli

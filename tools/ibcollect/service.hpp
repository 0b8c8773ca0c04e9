// What --listen serves: the metrics, the findings and the page of the latest sample.
#pragma once

#include "cli/tool.hpp"
#include "cli/web_server.hpp"
#include "ibcollect/live_page.hpp"
#include "ibcollect/storage.hpp"
#include "render/metrics.hpp"
#include "workflows/history_import.hpp"
#include "workflows/sampler.hpp"
#include "workflows/snapshot_builder.hpp"

namespace diag::cli {

class Service {
public:
    explicit Service(Tool& tool);

    // Reads the checks' settings. If one is bad it throws ThrownError, and changes nothing.
    void configure();
    [[nodiscard]] const CommandLine& checks() const { return checks_; }
    // What it needs of the past, where no history is kept.
    [[nodiscard]] Retention retention() const;

    struct Input {
        const Sample& sample;
        const Recorder::Booked& booked;
        Storage& storage;
        Sampler& sampler;
        const NameMap& names;
        const PortSelector* local_ports;  // null if the sample has none
        const CableSurvey* cables;
        const Isolations& isolations;
    };
    // Runs the checks on the sample, and on what was stored of the time before it.
    const Diagnosis& examine(const Input& input);
    void publish_metrics(const MetricsInput& input);
    void publish_findings();  // of the last `examine`

private:
    [[nodiscard]] WallTime window_start() const;
    Result<void> look_back(const Input& input);

    Tool& tool_;
    CommandLine checks_;  // ibdoctor's options
    CheckSettings settings_;
    Past past_;
    Instant past_good_until_{};
    SnapshotBuilder builder_;
    Snapshot snapshot_;
    Diagnosis diagnosis_;
    std::vector<PageEvent> changes_;  // in the same time as `past_`
    KnownCables vanished_cables_;
    std::string readable_history_;  // by the page, at any moment
    LivePage page_;
    WebServer server_;
};

}  // namespace diag::cli

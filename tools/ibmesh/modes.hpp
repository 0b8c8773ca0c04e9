// What ibmesh can be asked to do.
#pragma once

#include <atomic>

#include "cli/stop_signals.hpp"
#include "ibmesh/options.hpp"

namespace diag::cli {

void probe_peers(Tool& tool, const MeshKnowledge& knowledge);
void test_bandwidth(Tool& tool, const MeshKnowledge& knowledge);
void merge_results(Tool& tool, const MeshKnowledge& knowledge);

// Answers probes on a thread of its own, for as long as it lives. It throws if it can serve no rail.
class BackgroundResponder {
public:
    BackgroundResponder(const std::vector<Rail>& rails, const ResponderOptions& options);

    [[nodiscard]] const std::vector<Error>& errors() const { return responder_.errors(); }
    [[nodiscard]] Instant last_call() const { return last_call_; }

    // Gives the number of probes that it has answered, and throws if it had failed.
    std::uint64_t stop();

private:
    Responder responder_;
    std::atomic<Instant> last_call_ = Clock::now();
    Result<void> outcome_;
    std::jthread thread_;
};

// When a responder ends at the latest.
Instant serving_end(const CommandLine& args);
// Says what it answers, and waits for that time or for a signal. StopSignals must be older than any thread.
void serve_for_a_time(Tool& tool, StopSignals& signals, std::size_t rail_count, std::uint16_t port);

}  // namespace diag::cli

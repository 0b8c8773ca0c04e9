// This host's side of bandwidth tests: its open rails, which the tests that it begins and those that it serves share.
#pragma once

#include <atomic>

#include "workflows/load/protocol.hpp"

namespace diag {

class LoadHost {
public:
    // `rails` must outlive it.
    LoadHost(const std::vector<Rail>& all, std::string own_name);

    // It throws for a rail that has no link, or could not be opened.
    LoadPort& port(std::size_t rail);
    [[nodiscard]] MeshEnd end(std::size_t rail) const;

    void note_gbps(double gbps);
    [[nodiscard]] double best_gbps() const { return best_gbps_; }

    const std::vector<Rail>& rails;
    const std::string name;

private:
    std::vector<Result<std::unique_ptr<LoadPort>>> ports_;
    std::atomic<double> best_gbps_ = 0;
};

// Writes to the other end of connected `connections`.
LoadFigures measure_load(LoadConnections& connections, const LoadOrder& order);

}  // namespace diag

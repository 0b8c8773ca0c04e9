// Whatever was saved of a fabric, by us or by another tool, as a snapshot.
#pragma once

#include "formats/bundle/bundle.hpp"

namespace diag {

struct Saved {
    Snapshot snapshot;
    // A capture has readings, and stands for the fabric: nothing live is asked. Otherwise there is only a topology.
    bool is_capture = false;
    std::optional<BundleSettings> settings{};  // of a bundle
    bool is_dated = true;                      // if not, the snapshot has the time at which the file was last changed

    // It fails for a capture of a host without a subnet.
    [[nodiscard]] Result<const FabricSnapshot*> fabric() const;
};

Snapshot snapshot_of(Topology topology);  // with nothing else in it

// "-" is standard input. Hosts and routes are not yet worked out: that is for `derive`.
Result<Saved> load_saved(const std::string& path);
Result<Topology> load_saved_topology(const std::string& path);
Result<Saved> parse_saved(std::string content, const std::string& path);

// Adds the forwarding tables and the lanes' settings that ibdiagnet has written beside the file `main`.
void add_routes_beside(Snapshot& snapshot, const std::string& main);

}  // namespace diag

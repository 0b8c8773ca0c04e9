// A fabric together with what it lacks, so that a map can show both.
#pragma once

#include "analysis/absent_nodes.hpp"
#include "model/snapshot.hpp"

namespace diag {

struct MissingParts {
    std::optional<Topology> topology{};  // with stand-ins; none if nothing is missing
    std::set<Guid> nodes{};
    std::set<Guid> made_up{};       // the GUIDs of those that are known only by name
    std::set<Socket> ports{};       // whose cables are missing
    std::set<Socket> unnumbered{};  // ports of stand-ins whose real numbers are not known
};

// By its lost links, its plans, and the fabrics that are expected or remembered. Of the `earlier` cables it takes those
// of the nodes that are then missing, and so learns what was behind a lost switch.
MissingParts missing_parts(const Snapshot& snapshot, const FabricSnapshot& fabric, const KnownCables& earlier);

}  // namespace diag

// The service levels and SL-to-VL tables that tell whether a cycle of routes is a credit loop.
#pragma once

#include "mad/session.hpp"
#include "model/snapshot.hpp"

namespace diag {

// It asks nothing unless the analysed routes make a cycle. On a large fabric it reads only what lies nearest to one.
Task<> read_lane_settings(Session& session, FabricSnapshot& fabric);

}  // namespace diag

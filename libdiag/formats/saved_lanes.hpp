// Paths' service levels and switches' SL-to-VL tables, as ibdiagnet writes them in its .psl and .slvl files.
#pragma once

#include "model/routes.hpp"

namespace diag {

bool is_lanes_file(std::string_view content);

// After an error, `lanes` is as it was.
Result<void> add_saved_lanes(LaneSettings& lanes, std::string_view content, std::string_view file);

}  // namespace diag

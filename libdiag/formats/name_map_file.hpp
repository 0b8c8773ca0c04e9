// Node name maps, as the stock tools read them.
#pragma once

#include "core/files.hpp"
#include "core/log.hpp"
#include "model/name_map.hpp"

namespace diag {

inline constexpr std::string_view default_name_map_path = "/etc/rdma/ib-node-name-map";
inline constexpr std::size_t max_name_map_size = 64 * mebibyte;

// Lines of GUID and name, the name in quotes or not. A line that does not start with a digit is a title or a comment.
// The first name for a GUID counts.
Result<NameMap> parse_name_map(std::string_view content, std::string_view file, const Log& log = {});

// With no path, the system's map if there is one.
Result<NameMap> load_name_map(const std::string& path, const Log& log = {});

}  // namespace diag

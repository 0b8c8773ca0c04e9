// Which host each pod ran on.
#pragma once

#include "core/error.hpp"
#include "core/files.hpp"
#include "model/job_log.hpp"

namespace diag::logs {

inline constexpr std::size_t max_host_map_size = 16 * mebibyte;

// The table of "kubectl get pods" in its wide form, or lines with a name or an address and then a host.
Result<void> add_host_map(HostMap& map, std::string_view content, std::string_view file);

}  // namespace diag::logs

// A snapshot as a JSON file, and back. docs/formats.md describes it.
#pragma once

#include "core/files.hpp"
#include "model/snapshot.hpp"

namespace diag {

inline constexpr std::size_t max_snapshot_size = 1024 * mebibyte;

std::string to_snapshot_file(const Snapshot& snapshot);
Result<Snapshot> parse_snapshot(std::string_view content, std::string_view file);

}  // namespace diag

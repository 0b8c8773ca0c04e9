// A snapshot as one compressed file, to be sent to somebody. docs/formats.md describes it.
#pragma once

#include "core/files.hpp"
#include "core/gzip.hpp"
#include "model/snapshot.hpp"

namespace diag {

inline constexpr std::size_t max_bundle_size = 1024 * mebibyte;  // when unpacked
inline constexpr std::size_t max_bundle_lines = 1'000'000;

// How its writer judged the snapshot, in the writer's own terms.
using BundleSettings = std::vector<std::pair<std::string, std::string>>;

struct Bundle {
    Snapshot snapshot{};
    BundleSettings settings{};
};

enum class Identities : std::uint8_t { kept, replaced };
Result<void> write_bundle(Bundle bundle, Identities identities, const ByteSink& sink);

// Also one that has been unpacked.
bool is_bundle(std::string_view content);
Result<Bundle> parse_bundle(std::string_view content, std::string_view file);

}  // namespace diag

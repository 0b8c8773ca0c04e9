// gzip, in pieces, so that neither side holds the whole text.
#pragma once

#include <functional>
#include <memory>

#include "core/error.hpp"

namespace diag {

using ByteSink = std::function<void(std::string_view)>;

inline bool is_gzip(std::string_view content) { return content.starts_with("\x1F\x8B"); }

enum class Compression : std::uint8_t { small, fast };

// `produce` is given the sink for the plain text. Either may throw.
Result<void> gzip(const std::function<void(const ByteSink&)>& produce, const ByteSink& packed,
                  Compression compression = Compression::small);
// It fails for what is damaged, cut short, or longer than `limit` when unpacked. `plain` may throw.
Result<void> gunzip(std::string_view packed, std::size_t limit, const ByteSink& plain);

}  // namespace diag

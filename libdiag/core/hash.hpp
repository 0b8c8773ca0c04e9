#pragma once

#include <cstdint>
#include <string_view>

namespace diag {

// FNV-1a with a final mix. Unlike std::hash it is the same everywhere: shards and stored files depend on its values.
constexpr std::uint64_t stable_hash(std::string_view text) {
    std::uint64_t hash = 0xCBF29CE484222325;
    for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93;
    return hash ^ hash >> 32;
}

}  // namespace diag

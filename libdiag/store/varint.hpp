// Numbers in stored bytes, seven bits to a byte.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/bits.hpp"

namespace diag {

inline void append_varint(std::vector<std::uint8_t>& bytes, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<std::uint8_t>(value | 0x80));
    bytes.push_back(static_cast<std::uint8_t>(value));
}

// Takes one off the front. None if it does not end.
inline std::optional<std::uint64_t> take_varint(Bytes& bytes) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const std::uint64_t byte = bytes.front();
        bytes = bytes.subspan(1);
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80) return value;
    }
    return std::nullopt;
}

}  // namespace diag

// Big-endian bit fields, as the wire formats lay them out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace diag {

using Bytes = std::span<const std::uint8_t>;

constexpr std::uint64_t all_ones(unsigned width) { return width >= 64 ? ~0ULL : (1ULL << width) - 1; }

// The offset counts bits from the most significant bit of the first byte. The width is at most 64.
struct Field {
    std::uint16_t offset = 0;
    std::uint16_t width = 0;
};

// Bits past the end of `bytes` read as 0, so that a short answer cannot cause a wild read.
constexpr std::uint64_t get(Bytes bytes, Field field) {
    std::uint64_t value = 0;
    const unsigned end = field.offset + field.width;
    for (unsigned bit = field.offset; bit < end;) {
        const unsigned taken = std::min(8 - (bit % 8), end - bit);
        const unsigned byte = bit / 8 < bytes.size() ? bytes[bit / 8] : 0;
        value = value << taken | (byte >> (8 - bit % 8 - taken) & all_ones(taken));
        bit += taken;
    }
    return value;
}

template <class T>
constexpr T get_as(Bytes bytes, Field field) {
    return static_cast<T>(get(bytes, field));
}

constexpr void put(std::span<std::uint8_t> bytes, Field field, std::uint64_t value) {
    const unsigned end = field.offset + field.width;
    for (unsigned bit = field.offset; bit < end && bit / 8 < bytes.size();) {
        const unsigned taken = std::min(8 - (bit % 8), end - bit);
        const unsigned shift = 8 - (bit % 8) - taken;
        const std::uint64_t part = value >> (end - bit - taken) & all_ones(taken);
        bytes[bit / 8] = static_cast<std::uint8_t>((bytes[bit / 8] & ~(all_ones(taken) << shift)) | part << shift);
        bit += taken;
    }
}

// Copies what `source` has from byte `offset` on into `target`; the rest of `target` stays.
inline void copy_from(Bytes source, std::size_t offset, std::span<std::uint8_t> target) {
    if (offset >= source.size()) return;
    std::copy_n(source.subspan(offset).begin(), std::min(source.size() - offset, target.size()), target.begin());
}

}  // namespace diag

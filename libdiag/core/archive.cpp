#include "core/archive.hpp"

#include "core/text.hpp"

namespace diag {

void Codec<WallTime>::unpack(const Value& value, WallTime& time) {
    const auto parsed = parse_moment(expect<std::string>(value, "a time"), {});
    if (!parsed) reject_value("a time");
    time = *parsed;
}

Value to_value(Guid guid) { return unless_zero(guid); }

void from_value(const Value& value, Guid& guid) {
    const auto parsed = parse_guid(expect<std::string>(value, "a GUID"));
    if (!parsed) reject_value("a GUID");
    guid = *parsed;
}

Value to_value(Lid lid) { return lid; }
void from_value(const Value& value, Lid& lid) { unpack(value, lid.value); }

Value to_value(const Gid& gid) { return gid; }

void from_value(const Value& value, Gid& gid) {
    const auto parsed = parse_gid(expect<std::string>(value, "a GID"));
    if (!parsed) reject_value("a GID");
    gid = *parsed;
}

// A later release's number is harmless: the hint's own words stand.
Value to_value(Advice advice) { return unless_zero(static_cast<unsigned>(advice)); }

void from_value(const Value& value, Advice& advice) {
    std::uint8_t number = 0;
    unpack(value, number);
    advice = static_cast<Advice>(number);
}

std::string to_hex(Bytes bytes) {
    std::string text;
    for (const std::uint8_t byte : bytes) text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return text;
}

std::optional<std::vector<std::uint8_t>> from_hex(std::string_view digits) {
    std::vector<std::uint8_t> bytes;
    for (; digits.size() >= 2; digits.remove_prefix(2)) {
        const auto byte = parse_hex(digits.substr(0, 2));
        if (!byte) return std::nullopt;
        bytes.push_back(static_cast<std::uint8_t>(*byte));
    }
    return digits.empty() ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace diag

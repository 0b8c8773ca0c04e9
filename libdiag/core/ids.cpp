#include "core/ids.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "core/bits.hpp"
#include "core/text.hpp"

namespace diag {
namespace {
constexpr Field prefix_field{0, 64};
constexpr Field guid_field{64, 64};
constexpr std::size_t ipv4_offset = 12;
}  // namespace

Gid Gid::from(std::uint64_t prefix, Guid guid) {
    Gid gid;
    put(gid.bytes, prefix_field, prefix);
    put(gid.bytes, guid_field, guid.value);
    return gid;
}

std::uint64_t Gid::prefix() const { return get(bytes, prefix_field); }
Guid Gid::guid() const { return {get(bytes, guid_field)}; }
bool Gid::is_ipv4() const { return prefix() == 0 && guid().value >> 32 == 0xFFFF; }
bool Gid::is_link_local() const { return prefix() >> 54 == default_subnet_prefix >> 54; }

std::string to_string(Guid guid) { return fmt::format("0x{:016x}", guid.value); }

std::string to_string(const Gid& gid) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(AF_INET6, gid.bytes.data(), text.data(), text.size());
    return text.data();
}

std::string to_long_string(const Gid& gid) {
    std::string text;
    for (std::uint16_t offset = 0; offset < 128; offset += 16) {
        text += fmt::format("{}{:04x}", offset == 0 ? "" : ":", get(gid.bytes, {offset, 16}));
    }
    return text;
}

std::string ip_address_of(const Gid& gid) {
    if (!gid.is_ipv4()) return to_string(gid);
    std::array<char, INET_ADDRSTRLEN> text{};
    inet_ntop(AF_INET, &gid.bytes[ipv4_offset], text.data(), text.size());
    return text.data();
}

std::optional<Guid> parse_guid(std::string_view text) {
    std::string digits(text);
    if (text.size() == 19 && text[4] == ':' && text[9] == ':' && text[14] == ':') std::erase(digits, ':');
    const bool bare_hex = digits.size() == 16 && !starts_with_any_case(digits, "0x");
    const auto value = bare_hex ? parse_hex(digits) : parse_number(digits);
    if (!value) return std::nullopt;
    return Guid{*value};
}

std::optional<Gid> parse_gid(std::string_view text) {
    if (text.find('\0') != std::string_view::npos) return std::nullopt;
    const std::string address = (text.find(':') == std::string_view::npos ? "::ffff:" : "") + std::string(text);
    Gid gid;
    if (inet_pton(AF_INET6, address.c_str(), gid.bytes.data()) != 1) return std::nullopt;
    return gid;
}

}  // namespace diag

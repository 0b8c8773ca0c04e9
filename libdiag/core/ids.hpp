// The addresses of a fabric, as types that cannot be mixed up.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace diag {

using PortNumber = std::uint8_t;
inline constexpr PortNumber max_port_number = 254;
inline constexpr PortNumber all_ports = 255;  // in place of a number: the sum of a switch's ports

struct Guid {
    std::uint64_t value = 0;

    explicit operator bool() const { return value != 0; }
    auto operator<=>(const Guid&) const = default;
};

struct Lid {
    std::uint16_t value = 0;

    // False for "not assigned" (0), multicast, and the permissive LID: none of those may be queried.
    [[nodiscard]] bool is_unicast() const { return value != 0 && value < 0xC000; }
    auto operator<=>(const Lid&) const = default;
};

struct Gid {
    std::array<std::uint8_t, 16> bytes{};

    static Gid from(std::uint64_t prefix, Guid guid);
    [[nodiscard]] std::uint64_t prefix() const;
    [[nodiscard]] Guid guid() const;
    [[nodiscard]] bool is_zero() const { return *this == Gid{}; }
    [[nodiscard]] bool is_ipv4() const;
    [[nodiscard]] bool is_link_local() const;
    auto operator<=>(const Gid&) const = default;
};

inline constexpr std::uint64_t default_subnet_prefix = 0xFE80ULL << 48;

std::string to_string(Guid guid);            // 0x and 16 hex digits
std::string to_string(const Gid& gid);       // as an IPv6 address
std::string to_long_string(const Gid& gid);  // eight groups of four digits, as in sysfs
std::string ip_address_of(const Gid& gid);   // dotted for an IPv4-mapped GID

// Takes a C number, 16 hex digits without 0x, or sysfs's four groups.
std::optional<Guid> parse_guid(std::string_view text);
// Takes an IPv6 address, or an IPv4 one for its mapped GID.
std::optional<Gid> parse_gid(std::string_view text);

}  // namespace diag

template <>
struct std::hash<diag::Guid> {
    std::size_t operator()(diag::Guid guid) const noexcept { return std::hash<std::uint64_t>{}(guid.value); }
};

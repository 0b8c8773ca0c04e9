// Where a MAD goes.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "core/error.hpp"
#include "core/ids.hpp"

namespace diag {

// The ports to leave by, starting with the local one. No hops is the local node itself.
class DirectedRoute {
public:
    static constexpr std::size_t max_hops = 63;

    // "0,1,4". The first number stands for the local node, and its value does not matter.
    static Result<DirectedRoute> parse(std::string_view text);

    [[nodiscard]] std::span<const PortNumber> hops() const { return {ports_.data(), length_}; }
    [[nodiscard]] bool is_full() const { return length_ == max_hops; }
    [[nodiscard]] DirectedRoute then(PortNumber port) const;  // the route must not be full
    [[nodiscard]] DirectedRoute without_last() const;         // the route must not be empty
    bool operator==(const DirectedRoute&) const = default;

private:
    std::array<PortNumber, max_hops> ports_{};
    std::uint8_t length_ = 0;
};

std::string to_string(const DirectedRoute& route);

struct Address {
    std::optional<DirectedRoute> route{};  // SMPs only; it overrides the LID
    Lid lid{};
    std::optional<Gid> gid{};  // without a LID, the destination; with one, used if the port insists on a GRH
    std::uint8_t source_gid_index = 0;
    std::uint8_t sl = 0;
    std::optional<std::uint16_t> pkey_index{};  // none: the management partition
    std::uint32_t qp = 1;
    std::uint32_t qkey = 0x80010000;

    bool operator==(const Address&) const = default;
};

// "LID 7", "route 0,1,4" or "GID fe80::1", for messages.
std::string to_string(const Address& address);

}  // namespace diag

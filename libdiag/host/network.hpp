// This machine's IP side: interfaces, routes and neighbours.
#pragma once

#include <sys/socket.h>

#include <set>
#include <vector>

#include "core/clock.hpp"
#include "core/error.hpp"
#include "core/ids.hpp"
#include "model/ethernet.hpp"

namespace diag {

using LinkAddress = std::vector<std::uint8_t>;

// The GID in a 20-byte IPoIB address. None for any other, and for a multicast group.
std::optional<Gid> gid_in(const LinkAddress& address);

sockaddr_storage socket_address(const IpAddress& address, std::uint16_t port, const std::string& netdev);
std::optional<IpAddress> address_in(const sockaddr* socket);

struct Interface {
    std::string name;
    LinkAddress link_address{};
    std::vector<IpAddress> addresses{};
    std::vector<unsigned> prefix_bits{};  // of each, in its IPv6 or mapped form
};

std::vector<Interface> read_interfaces();

// The VRF that a network device is in, which has its own routes and addresses. Empty if there is none.
std::string vrf_of(const std::string& netdev);

struct Neighbour {
    enum class State : std::uint8_t { none, incomplete, reachable, stale, delay, probe, failed, noarp, permanent };

    IpAddress address{};
    std::string netdev{};
    LinkAddress link_address{};
    State state = State::none;

    bool operator==(const Neighbour&) const = default;
};

std::string_view name_of(Neighbour::State state);
Result<std::vector<Neighbour>> read_neighbours();

struct NextHop {
    std::string netdev{};
    std::optional<IpAddress> gateway{};
    std::optional<IpAddress> source{};
};

// None if there is no route. It sends nothing.
std::optional<NextHop> next_hop_to(const IpAddress& address, const std::string& netdev = "");

// Makes the kernel resolve each address, by sending it an empty UDP datagram. Waits until each has answered or failed,
// or for `time_limit`. Returns those from which an ICMP message came back.
std::set<IpAddress> prompt_neighbours(const std::vector<Neighbour>& targets, milliseconds time_limit);

}  // namespace diag

#include "host/network.hpp"

#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netpacket/packet.h>

#include <bit>
#include <map>
#include <thread>

#include "core/files.hpp"
#include "host/netlink.hpp"

namespace diag {
namespace {

std::optional<IpAddress> address_in(std::optional<Bytes> bytes) {
    if (bytes && bytes->size() == 4) return Gid::from(0, {0xFFFFULL << 32 | get(*bytes, {0, 32})});
    return bytes && bytes->size() == 16 ? std::optional(struct_in<Gid>(*bytes)) : std::nullopt;
}

Bytes wire_form(const IpAddress& address) { return Bytes(address.bytes).last(address.is_ipv4() ? 4 : 16); }

std::string interface_name(std::uint64_t index) {
    std::array<char, IF_NAMESIZE> name{};
    return if_indextoname(static_cast<unsigned>(index), name.data()) == nullptr ? "" : name.data();
}

// A connected socket hears of the ICMP answer, without privileges.
FileDescriptor knock(const Neighbour& target) {
    constexpr std::uint16_t discard_port = 9;
    const sockaddr_storage to = socket_address(target.address, discard_port, target.netdev);
    FileDescriptor knocker(socket(to.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (connect(knocker.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) == 0) send(knocker.get(), "", 0, 0);
    return knocker;
}

void prompt_batch(std::span<const Neighbour> targets, milliseconds time_limit, std::set<IpAddress>& answered) {
    using State = Neighbour::State;
    std::map<IpAddress, FileDescriptor> waiting;
    for (const Neighbour& target : targets) waiting.emplace(target.address, knock(target));

    for (const Instant give_up = Clock::now() + time_limit; !waiting.empty() && Clock::now() < give_up;) {
        std::this_thread::sleep_for(milliseconds(50));
        std::erase_if(waiting, [&](const auto& entry) {
            char byte = 0;
            const bool heard = recv(entry.second.get(), &byte, 1, 0) >= 0 || errno == ECONNREFUSED;
            if (heard) answered.insert(entry.first);
            return heard;
        });

        const auto table = read_neighbours();
        if (!table) return;
        for (const Neighbour& each : *table) {
            if (each.state == State::reachable || each.state >= State::failed) waiting.erase(each.address);
        }
    }
}

}  // namespace

std::optional<Gid> gid_in(const LinkAddress& address) {
    if (address.size() != 20 || address[4] == 0xFF) return std::nullopt;
    const auto gid = struct_in<Gid>(Bytes(address).subspan(4));
    return gid.guid() ? std::optional(gid) : std::nullopt;
}

sockaddr_storage socket_address(const IpAddress& address, std::uint16_t port, const std::string& netdev) {
    if (address.is_ipv4())
        return struct_in<sockaddr_storage>(
            bytes_of(sockaddr_in{AF_INET, htons(port), struct_in<in_addr>(wire_form(address)), {}}));
    const unsigned scope = address.is_link_local() ? if_nametoindex(netdev.c_str()) : 0;
    return struct_in<sockaddr_storage>(
        bytes_of(sockaddr_in6{AF_INET6, htons(port), 0, struct_in<in6_addr>(address.bytes), scope}));
}

std::optional<IpAddress> address_in(const sockaddr* socket) {
    if (socket->sa_family == AF_INET)
        return address_in(bytes_of(reinterpret_cast<const sockaddr_in*>(socket)->sin_addr));
    if (socket->sa_family == AF_INET6)
        return address_in(bytes_of(reinterpret_cast<const sockaddr_in6*>(socket)->sin6_addr));
    return std::nullopt;
}

std::string vrf_of(const std::string& netdev) {
    auto netlink = Netlink::open(NETLINK_ROUTE);
    ifinfomsg header{};
    header.ifi_index = static_cast<int>(if_nametoindex(netdev.c_str()));
    if (!netlink || header.ifi_index == 0) return "";

    std::array<char, IF_NAMESIZE> name{};
    static_cast<void>(netlink->ask({RTM_GETLINK, false, bytes_of(header)}, [&](Bytes payload) {
        const NetlinkAttributes link(payload.subspan(std::min(sizeof header, payload.size())));
        if (link.nest(IFLA_LINKINFO).text(IFLA_INFO_SLAVE_KIND) == "vrf")
            if_indextoname(static_cast<unsigned>(link.number(IFLA_MASTER).value_or(0)), name.data());
    }));
    return name.data();
}

std::vector<Interface> read_interfaces() {
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) != 0) return {};
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, freeifaddrs);

    std::vector<Interface> interfaces;
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        const std::string_view label = entry->ifa_name;
        const std::string name(label.substr(0, label.find(':')));
        auto found = std::ranges::find(interfaces, name, &Interface::name);
        if (found == interfaces.end()) found = interfaces.insert(found, {name});
        if (entry->ifa_addr == nullptr) continue;

        if (const auto address = address_in(entry->ifa_addr)) {
            const Gid mask = (entry->ifa_netmask == nullptr ? address : address_in(entry->ifa_netmask)).value_or(Gid{});
            found->addresses.push_back(*address);
            found->prefix_bits.push_back(
                static_cast<unsigned>(std::popcount(mask.prefix()) + std::popcount(mask.guid().value)) +
                (address->is_ipv4() ? 80 : 0));
        }

        if (entry->ifa_addr->sa_family != AF_PACKET) continue;
        // An IPoIB address runs past the end of sockaddr_ll, and the C library leaves room for that.
        const auto* start = reinterpret_cast<const std::uint8_t*>(entry->ifa_addr) + offsetof(sockaddr_ll, sll_addr);
        found->link_address.assign(start, start + reinterpret_cast<const sockaddr_ll*>(entry->ifa_addr)->sll_halen);
    }
    return interfaces;
}

std::string_view name_of(Neighbour::State state) {
    constexpr std::array<std::string_view, 9> names{"none",  "incomplete", "reachable", "stale",    "delay",
                                                    "probe", "failed",     "noarp",     "permanent"};
    return names.at(static_cast<std::size_t>(state));
}

Result<std::vector<Neighbour>> read_neighbours() {
    auto netlink = Netlink::open(NETLINK_ROUTE);
    if (!netlink) return netlink.error();

    std::vector<Neighbour> table;
    std::map<int, std::string> names;
    const auto outcome = netlink->ask({RTM_GETNEIGH, true, bytes_of(ndmsg{})}, [&](Bytes payload) {
        if (payload.size() < sizeof(ndmsg)) return;
        const auto header = struct_in<ndmsg>(payload);
        const NetlinkAttributes attributes(payload.subspan(sizeof header));
        const auto address = address_in(attributes.bytes(NDA_DST));
        if (!address) return;

        std::string& netdev = names[header.ndm_ifindex];
        if (netdev.empty()) netdev = interface_name(static_cast<unsigned>(header.ndm_ifindex));
        const Bytes link = attributes.bytes(NDA_LLADDR).value_or(Bytes());
        // The kernel has one bit for each of our states.
        const auto state = static_cast<Neighbour::State>(std::bit_width(header.ndm_state & 0xFFU));
        table.push_back({*address, netdev, {link.begin(), link.end()}, state});
    });

    if (!outcome) return outcome.error().in("reading the neighbour table");
    return table;
}

std::optional<NextHop> next_hop_to(const IpAddress& address, const std::string& netdev) {
    auto netlink = Netlink::open(NETLINK_ROUTE);
    if (!netlink) return std::nullopt;
    rtmsg header{};
    header.rtm_family = address.is_ipv4() ? AF_INET : AF_INET6;
    const std::uint32_t index = if_nametoindex(netdev.c_str());
    std::optional<NextHop> hop;
    const auto outcome = netlink->ask(
        {RTM_GETROUTE, false, bytes_of(header), {{RTA_DST, wire_form(address)}, {RTA_OIF, bytes_of(index)}}},
        [&](Bytes payload) {
            const NetlinkAttributes route(payload.subspan(std::min(sizeof header, payload.size())));
            hop = {interface_name(route.number(RTA_OIF).value_or(0)), address_in(route.bytes(RTA_GATEWAY)),
                   address_in(route.bytes(RTA_PREFSRC))};
        });
    return outcome ? hop : std::nullopt;
}

std::set<IpAddress> prompt_neighbours(const std::vector<Neighbour>& targets, milliseconds time_limit) {
    constexpr std::size_t at_once = 500;  // within the usual limits on descriptors and on the neighbour table
    std::set<IpAddress> answered;
    for (std::size_t at = 0; at < targets.size(); at += at_once)
        prompt_batch(std::span(targets).subspan(at, std::min(at_once, targets.size() - at)), time_limit, answered);
    return answered;
}

}  // namespace diag

#include "verbs/ip_probe.hpp"

#include <linux/errqueue.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>

#include <cstring>
#include <deque>

#include "host/netlink.hpp"

namespace diag {
namespace {

constexpr std::uint16_t roce_port = 4791;
constexpr std::size_t max_sockets = 400;  // within the usual limit on descriptors

void set(int fd, const IpAddress& family, int ipv4_name, int ipv6_name, int value) {
    setsockopt(fd, family.is_ipv4() ? IPPROTO_IP : IPPROTO_IPV6, family.is_ipv4() ? ipv4_name : ipv6_name, &value,
               sizeof value);
}

Result<FileDescriptor> bound_socket(const ProbeWay& way, int type, std::uint16_t port, bool shared) {
    FileDescriptor fd(socket(way.from.is_ipv4() ? AF_INET : AF_INET6, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!fd) return system_error("opening a socket", errno);

    const int on = 1, off = 0;
    if (shared) setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (!way.from.is_ipv4()) {
        setsockopt(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
        // A label of the kernel's choosing would change the path.
        setsockopt(fd.get(), IPPROTO_IPV6, IPV6_AUTOFLOWLABEL, &off, sizeof off);
    }

    set(fd.get(), way.from, IP_TOS, IPV6_TCLASS, way.traffic_class);
    set(fd.get(), way.from, IP_TTL, IPV6_UNICAST_HOPS, initial_hop_limit);
    set(fd.get(), way.from, IP_RECVTTL, IPV6_RECVHOPLIMIT, 1);
    set(fd.get(), way.from, IP_UNICAST_IF, IPV6_UNICAST_IF,
        static_cast<int>(htonl(if_nametoindex(way.netdev.c_str()))));

    // An address in a VRF exists only for sockets that are in it too.
    if (!vrf_of(way.netdev).empty())
        setsockopt(fd.get(), SOL_SOCKET, SO_BINDTODEVICE, way.netdev.c_str(),
                   static_cast<socklen_t>(way.netdev.size()));

    const sockaddr_storage local = socket_address(way.from, port, way.netdev);
    if (bind(fd.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local) != 0)
        return system_error("binding to " + ip_address_of(way.from) + " port " + std::to_string(port), errno);
    return fd;
}

// A datagram, or with MSG_ERRQUEUE an ICMP error and what it quotes.
struct Received {
    UdpSocket::Message message{};
    std::optional<IpAddress> complainer{};
    bool expired = false;  // the hop limit ran out there
    bool no_neighbour = false;
};

std::optional<Received> receive_from(int fd, int flags) {
    Received got;
    got.message.bytes.resize(mesh_request_size);

    sockaddr_in6 from{};
    alignas(cmsghdr) std::array<char, 256> control{};
    iovec data{got.message.bytes.data(), got.message.bytes.size()};
    msghdr header{};
    header.msg_name = &from;
    header.msg_namelen = sizeof from;
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();

    const ssize_t size = recvmsg(fd, &header, flags);
    if (size < 0) return std::nullopt;

    got.message.bytes.resize(static_cast<std::size_t>(size));
    got.message.from = address_in(reinterpret_cast<const sockaddr*>(&from)).value_or(IpAddress{});
    got.message.port = ntohs(from.sin6_port);  // it is in the same place for IPv4

    for (cmsghdr* each = CMSG_FIRSTHDR(&header); each != nullptr; each = CMSG_NXTHDR(&header, each)) {
        const bool ipv4 = each->cmsg_level == IPPROTO_IP;
        if (each->cmsg_type == (ipv4 ? IP_TTL : IPV6_HOPLIMIT)) {
            int limit = 0;
            std::memcpy(&limit, CMSG_DATA(each), sizeof limit);
            got.message.hop_limit = static_cast<std::uint8_t>(limit);
        } else if (each->cmsg_type == (ipv4 ? IP_RECVERR : IPV6_RECVERR)) {
            sock_extended_err error{};
            std::memcpy(&error, CMSG_DATA(each), sizeof error);
            if (error.ee_origin == SO_EE_ORIGIN_LOCAL) continue;
            got.complainer = address_in(reinterpret_cast<const sockaddr*>(CMSG_DATA(each) + sizeof error));
            got.expired = error.ee_type == (ipv4 ? ICMP_TIME_EXCEEDED : ICMP6_TIME_EXCEEDED);
            got.no_neighbour = error.ee_type == (ipv4 ? ICMP_DEST_UNREACH : ICMP6_DST_UNREACH) &&
                               error.ee_code == (ipv4 ? ICMP_HOST_UNREACH : ICMP6_DST_UNREACH_ADDR);
        }
    }
    return got;
}

Result<UdpSocket> socket_with_errors(const ProbeWay& way, std::uint16_t port) {
    auto opened = UdpSocket::open(way, port);
    if (opened) set(opened->fd(), way.from, IP_RECVERR, IPV6_RECVERR, 1);
    return opened;
}

using Tries = std::deque<std::pair<UdpSocket, MeshRequest*>>;

void take_answers(const Tries& tries, Instant until) {
    std::vector<pollfd> watched;
    for (const auto& each : tries) watched.push_back({each.first.fd(), POLLIN, 0});
    if (!poll_until(watched, until)) return;
    for (std::size_t at = 0; at < tries.size(); ++at) {
        if (watched[at].revents == 0) continue;
        const auto& [udp, request] = tries[at];
        if (const auto error = receive_from(udp.fd(), MSG_ERRQUEUE); error && error->complainer == request->way.to)
            request->refused = true;
        const auto message = udp.receive();
        auto answer = message ? decode_mesh_packet(message->bytes) : std::nullopt;
        const bool greeting = request->packet.kind == MeshPacket::Kind::hello;
        if (answer && answer->session == request->packet.session &&
            answer->kind == (greeting ? MeshPacket::Kind::welcome : MeshPacket::Kind::tally))
            request->answer = std::move(answer);
    }
}

constexpr unsigned knocks_per_way = 16;

void knock_at_once(std::span<const ProbeWay> ways, std::span<Knocks> results, std::uint16_t port, Pacer& pacer) {
    std::vector<std::pair<FileDescriptor, Knocks*>> sockets;
    std::vector<pollfd> watched;
    for (std::size_t at = 0; at < ways.size() * knocks_per_way; ++at) {
        const ProbeWay& way = ways[at % ways.size()];
        FileDescriptor fd = bound_socket(way, SOCK_STREAM, 0, false).or_throw();
        // An old kernel refuses this to ordinary users, and then the address alone decides.
        setsockopt(fd.get(), SOL_SOCKET, SO_BINDTODEVICE, way.netdev.c_str(),
                   static_cast<socklen_t>(way.netdev.size()));

        const sockaddr_storage to = socket_address(way.to, port, way.netdev);
        pacer.take();
        if (connect(fd.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) != 0 && errno != EINPROGRESS) continue;
        ++results[at % ways.size()].sent;
        watched.push_back({fd.get(), POLLOUT, 0});
        sockets.emplace_back(std::move(fd), &results[at % ways.size()]);
    }

    const Instant end = Clock::now() + seconds(4);  // a router needs three to give up a neighbour
    for (std::size_t left = sockets.size(); left > 0 && poll_until(watched, end);) {
        for (std::size_t at = 0; at < watched.size(); ++at) {
            if (watched[at].revents == 0) continue;
            int error = 0;
            tcp_info info{};
            socklen_t error_size = sizeof error, info_size = sizeof info;
            getsockopt(watched[at].fd, SOL_SOCKET, SO_ERROR, &error, &error_size);
            getsockopt(watched[at].fd, IPPROTO_TCP, TCP_INFO, &info, &info_size);

            Knocks& result = *sockets[at].second;
            const bool answered = error == 0 || error == ECONNREFUSED;
            result.alive |= answered;
            result.answered += answered && info.tcpi_total_retrans == 0 ? 1 : 0;
            watched[at].fd = -1;
            --left;
        }
    }
}

}  // namespace

std::optional<NextHop> route_of(const ProbeWay& way) {
    auto netlink = Netlink::open(NETLINK_ROUTE).or_throw();
    const auto wire = [](const IpAddress& address) { return Bytes(address.bytes).last(address.is_ipv4() ? 4 : 16); };
    const std::uint32_t index = if_nametoindex(way.netdev.c_str());
    NextHop hop{way.netdev};

    // Given an interface, IPv4 assumes that a peer with no route is on that link. Only the first query detects it.
    for (const unsigned flags : {unsigned{RTM_F_FIB_MATCH}, 0U}) {
        rtmsg header{};
        header.rtm_family = way.to.is_ipv4() ? AF_INET : AF_INET6;
        header.rtm_flags = flags;
        const auto outcome =
            netlink.ask({RTM_GETROUTE,
                         false,
                         bytes_of(header),
                         {{RTA_DST, wire(way.to)}, {RTA_SRC, wire(way.from)}, {RTA_OIF, bytes_of(index)}}},
                        [&](Bytes payload) {
                            const NetlinkAttributes route(payload.subspan(std::min(sizeof header, payload.size())));
                            const Bytes gateway = route.bytes(RTA_GATEWAY).value_or(Bytes{});
                            if (gateway.size() != wire(way.to).size()) return;
                            hop.gateway = way.to;
                            std::ranges::copy_backward(gateway, hop.gateway->bytes.end());
                        });
        if (!outcome) return std::nullopt;
    }
    return hop;
}

std::vector<IpAddress> addresses_of_name(const std::string& name) {
    addrinfo* list = nullptr;
    std::vector<IpAddress> found;
    if (getaddrinfo(name.c_str(), nullptr, nullptr, &list) != 0) return found;
    for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
        const auto address = address_in(entry->ai_addr);
        if (address && std::ranges::count(found, *address) == 0) found.push_back(*address);
    }
    freeaddrinfo(list);
    return found;
}

Result<UdpSocket> UdpSocket::open(const ProbeWay& way, std::uint16_t port, bool shared) {
    auto fd = bound_socket(way, SOCK_DGRAM, port, shared);
    if (!fd) return fd.error();
    UdpSocket udp;
    udp.fd_ = std::move(*fd);
    udp.netdev_ = way.netdev;
    return udp;
}

// The socket is never connected: that would give it a hash of its own, which Linux routers use in place of the ports.
void UdpSocket::send(Bytes bytes, const IpAddress& to, std::uint16_t port, std::uint32_t flow_label) const {
    sockaddr_storage peer = socket_address(to, port, netdev_);
    if (flow_label != 0 && !to.is_ipv4()) {
        constexpr int flow_info_send = 33;  // linux/in6.h has it, and cannot stand beside the C library's headers
        const int on = 1;
        setsockopt(fd(), IPPROTO_IPV6, flow_info_send, &on, sizeof on);
        reinterpret_cast<sockaddr_in6*>(&peer)->sin6_flowinfo = htonl(flow_label);
    }

    sendto(fd(), bytes.data(), bytes.size(), 0, reinterpret_cast<const sockaddr*>(&peer), sizeof peer);
}

std::optional<UdpSocket::Message> UdpSocket::receive() const {
    auto got = receive_from(fd(), 0);
    return got ? std::optional(std::move(got->message)) : std::nullopt;
}

void exchange(std::vector<MeshRequest>& requests, std::uint16_t port, milliseconds wait, bool patient, Pacer& pacer) {
    constexpr int rounds = 24;  // enough when two paths of three are dead
    const auto is_done = [&](const MeshRequest& each) { return each.answer || (each.refused && !patient); };

    Tries tries;
    for (int round = 0; round < rounds && !std::ranges::all_of(requests, is_done); ++round) {
        for (MeshRequest& request : requests) {
            if (is_done(request)) continue;
            if (tries.size() == max_sockets) {
                take_answers(tries, Clock::now());
                tries.erase(tries.begin(), tries.begin() + (max_sockets / 8));
            }

            auto udp = socket_with_errors(request.way, 0);
            if (!udp) continue;
            pacer.take();
            udp->send(encode_mesh_packet(request.packet), request.way.to, port);
            tries.emplace_back(std::move(*udp), &request);
        }

        const Instant end = Clock::now() + (wait / rounds);
        do take_answers(tries, end);
        while (Clock::now() < end && !std::ranges::all_of(requests, is_done));
    }
}

std::vector<Knocks> knock(const std::vector<ProbeWay>& ways, std::uint16_t port, Pacer& pacer) {
    constexpr std::size_t at_once = max_sockets / (knocks_per_way + 1);
    std::vector<Knocks> results(ways.size());
    for (std::size_t first = 0; first < ways.size(); first += at_once) {
        const auto batch = std::span(ways).subspan(first, std::min(at_once, ways.size() - first));
        // TCP cannot tell a router's "no such neighbour" from a filter's refusal, but UDP sees the ICMP code.
        std::vector<UdpSocket> listeners;
        for (const ProbeWay& way : batch) {
            listeners.push_back(socket_with_errors(way, 0).or_throw());
            pacer.take();
            listeners.back().send({}, way.to, port);
        }

        knock_at_once(batch, std::span(results).subspan(first), port, pacer);
        for (std::size_t at = 0; at < batch.size(); ++at) {
            const auto error = receive_from(listeners[at].fd(), MSG_ERRQUEUE);
            results[first + at].no_neighbour = error && error->no_neighbour;
        }
    }
    return results;
}

std::vector<std::vector<std::string>> trace_flows(const ProbeWay& way, const std::vector<FlowId>& flows,
                                                  unsigned routers, Pacer& pacer) {
    std::vector<std::vector<std::string>> paths(flows.size(), std::vector<std::string>(routers));
    std::vector<Result<UdpSocket>> sockets;
    std::vector<pollfd> watched;
    for (const FlowId& flow : flows) {
        sockets.push_back(socket_with_errors(way, flow.source_port));
        watched.push_back({sockets.back() ? sockets.back()->fd() : -1, 0, 0});
    }

    const auto take = [&](std::size_t flow, unsigned current) {
        while (const auto error = receive_from(watched[flow].fd, MSG_ERRQUEUE)) {
            // A router need not quote the payload.
            const unsigned hop = error->message.bytes.empty() ? current : error->message.bytes[0];
            if (error->expired && error->complainer && hop < routers)
                paths[flow][hop] = ip_address_of(*error->complainer);
        }
    };

    for (unsigned hop = 0; hop < routers; ++hop) {
        const auto is_open = [&](std::size_t flow) { return sockets[flow] && paths[flow][hop].empty(); };
        const auto any_open = [&] {
            for (std::size_t flow = 0; flow < paths.size(); ++flow) {
                if (is_open(flow)) return true;
            }
            return false;
        };

        for (int round = 0; round < 4 && any_open(); ++round) {
            for (std::size_t flow = 0; flow < paths.size(); ++flow) {
                if (!is_open(flow)) continue;
                set(watched[flow].fd, way.from, IP_TTL, IPV6_UNICAST_HOPS, static_cast<int>(hop) + 1);
                pacer.take();
                sockets[flow]->send(std::vector(mesh_header_size, static_cast<std::uint8_t>(hop)), way.to, roce_port,
                                    flows[flow].label);
            }
            const Instant end = Clock::now() + milliseconds(250);
            while (any_open() && poll_until(watched, end)) {
                for (std::size_t flow = 0; flow < paths.size(); ++flow) {
                    if (watched[flow].revents != 0) take(flow, hop);
                }
                if (Clock::now() > end) break;
            }
        }
    }
    return paths;
}

}  // namespace diag

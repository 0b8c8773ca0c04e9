// The plain IP side of probing between hosts: routes, UDP messages, traces and signs of life. None needs privileges.
#pragma once

#include "core/files.hpp"
#include "verbs/flow_labels.hpp"
#include "verbs/mesh_packet.hpp"
#include "verbs/probe_way.hpp"

namespace diag {

inline constexpr int initial_hop_limit = 64;

// The route that RDMA would take from that address and interface. None if there is none.
std::optional<NextHop> route_of(const ProbeWay& way);

std::vector<IpAddress> addresses_of_name(const std::string& name);

class UdpSocket {
public:
    struct Message {
        std::vector<std::uint8_t> bytes{};
        IpAddress from{};
        std::uint16_t port = 0;
        std::uint8_t hop_limit = 0;
    };

    // Bound to `way.from`, and sending through `way.netdev` if there is one. Port 0 is any.
    static Result<UdpSocket> open(const ProbeWay& way, std::uint16_t port, bool shared = false);

    [[nodiscard]] int fd() const { return fd_.get(); }
    void send(Bytes bytes, const IpAddress& to, std::uint16_t port, std::uint32_t flow_label = 0) const;
    [[nodiscard]] std::optional<Message> receive() const;

private:
    FileDescriptor fd_;
    std::string netdev_;
};

// Sends each request until it is answered or `wait` is over, each time from a new port and so perhaps by a new path.
// A peer that says that nothing listens is asked again only if `patient`.
struct MeshRequest {
    ProbeWay way{};
    MeshPacket packet{};
    std::optional<MeshPacket> answer{};
    bool refused = false;  // the peer itself sent an ICMP error, so IP works
};
void exchange(std::vector<MeshRequest>& requests, std::uint16_t port, milliseconds wait, bool patient, Pacer& pacer);

// Knocks at a closed TCP port over many paths. Unlike ICMP errors, the resets are not rationed.
struct Knocks {
    unsigned sent = 0;
    unsigned answered = 0;      // at the first try
    bool alive = false;         // at any try
    bool no_neighbour = false;  // a router says that it cannot find the peer
};
std::vector<Knocks> knock(const std::vector<ProbeWay>& ways, std::uint16_t port, Pacer& pacer);

// For each flow, the routers that its RoCE packets pass; an empty text for one that did not answer.
// No packet goes further than `routers`, because the peer's adapter would count it as corrupt.
std::vector<std::vector<std::string>> trace_flows(const ProbeWay& way, const std::vector<FlowId>& flows,
                                                  unsigned routers, Pacer& pacer);

}  // namespace diag

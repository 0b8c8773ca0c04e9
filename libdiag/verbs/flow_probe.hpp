// Both sides of the probe with real RDMA datagrams.
#pragma once

#include "verbs/datagram_port.hpp"
#include "verbs/ip_probe.hpp"

namespace diag {

// The probes of one flow, a bit for each sequence number.
struct FlowBits {
    std::uint32_t sent = 0, echoed = 0;
    Duration quickest = Duration::max();
};

// What goes to one responder's rail, which has been greeted under `session`.
struct FlowRun {
    DatagramPort* port = nullptr;
    DatagramPort::Destination to{};
    std::uint64_t session = 0;
    std::uint16_t full_size = 0;
    std::vector<FlowBits> flows{};
    std::vector<Duration> round_trips{};
    std::optional<Error> error{};
};

// In each flow, `count` small datagrams and half as many of full size.
void send_flows(std::vector<FlowRun>& runs, unsigned count, milliseconds wait, Pacer& pacer);

struct ResponderOptions {
    std::string host{};
    std::uint16_t udp_port = default_mesh_port;

    // Only these callers learn the host's name and its devices'.
    std::set<IpAddress> friends{};
    bool tells_everyone = false;
};

// Echoes probes, and keeps a tally of them: only that tells a lost probe from a lost echo.
class Responder {
public:
    // Throws ThrownError if it can serve no rail.
    Responder(const std::vector<Rail>& rails, ResponderOptions options);

    [[nodiscard]] const std::vector<Error>& errors() const { return errors_; }  // of rails that it cannot serve
    [[nodiscard]] std::uint64_t probes() const { return probes_; }
    // Works until then, and says whether anyone called.
    bool serve_until(Instant end);

private:
    struct Listener {
        UdpSocket udp;
        std::optional<std::size_t> rail{};  // none for the host's other addresses
        GidEntry gid{};
    };
    struct Caller {
        std::size_t rail = 0;
        DatagramPort::Destination echo_to{};
        unsigned overruns_before = 0;
        Instant heard{};
        std::vector<std::uint32_t> arrived{};
        bool overrun = false;
        bool echo_fails = false;
    };

    void echo(std::size_t rail);
    [[nodiscard]] MeshPacket welcome_for(const MeshPacket& hello, const Listener& listener,
                                         const UdpSocket::Message& message) const;
    void answer(const Listener& listener, const UdpSocket::Message& message);

    ResponderOptions options_;
    std::vector<AnnouncedRail> announced_;
    std::vector<std::unique_ptr<DatagramPort>> ports_;  // for each of those; null if it is not served
    std::vector<Listener> listeners_;
    std::map<std::uint64_t, Caller> callers_;
    std::vector<Error> errors_;
    std::uint64_t probes_ = 0;
};

}  // namespace diag

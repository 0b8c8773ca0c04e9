#include "verbs/flow_probe.hpp"

namespace diag {
namespace {

using Kind = MeshPacket::Kind;

constexpr std::size_t max_callers = 8192, echo_flows = 32;

class Prober {
public:
    Prober(std::span<FlowRun> runs, Pacer& pacer) : runs_(runs), pacer_(pacer), pending_(runs.size()) {
        for (std::size_t at = 0; at < runs.size(); ++at) {
            by_session_[runs[at].session] = at;
            if (std::ranges::count(ports_, runs[at].port) != 0) continue;
            ports_.push_back(runs[at].port);
            watched_.push_back({runs[at].port->fd(), POLLIN, 0});
        }
    }

    // The peers take turns, so that none gets a burst.
    void send_round(unsigned sequence) {
        for (std::size_t flow = 0; flow < runs_[0].flows.size(); ++flow) {
            for (std::size_t at = 0; at < runs_.size(); ++at) {
                if (!runs_[at].error) send(at, static_cast<std::uint8_t>(flow), static_cast<std::uint8_t>(sequence));
            }
        }
    }

    // Until every echo is in, or nothing has come for so long.
    void settle(milliseconds quiet) {
        const auto all_in = [&] {
            return std::ranges::all_of(pending_, [](const Pending& each) { return each.sent.empty(); });
        };
        for (heard_ = Clock::now(); !all_in() && listen_until(heard_ + quiet);) {
        }
    }

private:
    struct Pending {
        std::map<std::pair<std::uint8_t, std::uint8_t>, Instant> sent;
        unsigned unanswered = 0;  // in a row
    };

    void send(std::size_t at, std::uint8_t flow, std::uint8_t sequence) {
        FlowRun& run = runs_[at];
        Pending& pending = pending_[at];

        // A responder that has stalled gets time to catch up.
        constexpr unsigned window = 64;
        const Instant patience = Clock::now() + milliseconds(100);
        while (pending.unanswered >= window && listen_until(patience)) {
        }
        pending.unanswered %= window;

        do listen_until(pacer_.next());
        while (Clock::now() < pacer_.next());
        pacer_.take();

        Instant now;
        const auto sent = capture([&] {
            run.port->prepare(run.to, flow);
            now = Clock::now();
            return run.port->send({Kind::probe, run.session, flow, sequence},
                                  sequence < max_small_probes ? 0 : run.full_size, run.to);
        });
        if (!sent) run.error = sent.error();
        if (!sent || !*sent) return;

        pending.sent[{flow, sequence}] = now;
        ++pending.unanswered;
    }

    bool listen_until(Instant end) {
        if (!poll_until(watched_, end)) return false;
        for (std::size_t at = 0; at < ports_.size(); ++at) {
            if (watched_[at].revents == 0) continue;
            const auto done = capture([&] { return ports_[at]->take(); });
            if (!done) {
                watched_[at].fd = -1;
                for (FlowRun& run : runs_) {
                    if (run.port == ports_[at]) run.error = done.error();
                }
                continue;
            }

            // A probe counts only once it has left, or a stuck queue would look like loss in the network.
            for (const MeshPacket& packet : done->sent) {
                if (const auto run = by_session_.find(packet.session); run != by_session_.end())
                    runs_[run->second].flows[packet.flow].sent |= 1U << packet.sequence;
            }
            for (const MeshPacket& packet : done->received) take_echo(packet);
        }
        return true;
    }

    void take_echo(const MeshPacket& packet) {
        const auto run = by_session_.find(packet.session);
        if (packet.kind != Kind::echo || run == by_session_.end()) return;
        Pending& pending = pending_[run->second];
        const auto probe = pending.sent.extract({packet.flow, packet.sequence});
        if (!probe) return;
        heard_ = Clock::now();
        pending.unanswered = 0;

        FlowBits& flow = runs_[run->second].flows[packet.flow];
        flow.echoed |= 1U << packet.sequence;
        flow.quickest = std::min(flow.quickest, heard_ - probe.mapped());
        if (packet.sequence < max_small_probes) runs_[run->second].round_trips.push_back(heard_ - probe.mapped());
    }

    std::span<FlowRun> runs_;
    Pacer& pacer_;
    std::vector<Pending> pending_;
    std::map<std::uint64_t, std::size_t> by_session_;
    std::vector<DatagramPort*> ports_;
    std::vector<pollfd> watched_;
    Instant heard_{};
};

}  // namespace

void send_flows(std::vector<FlowRun>& runs, unsigned count, milliseconds wait, Pacer& pacer) {
    // In batches, so that a port keeps the way to each peer for all rounds.
    for (std::span<FlowRun> rest = runs; !rest.empty();) {
        const std::size_t size = std::min(rest.size(), max_address_handles / rest[0].flows.size());
        Prober prober(rest.first(size), pacer);
        rest = rest.subspan(size);

        for (unsigned sequence = 0; sequence < count; ++sequence) prober.send_round(sequence);
        for (unsigned sequence = 0; sequence < (count + 1) / 2; ++sequence)
            prober.send_round(max_small_probes + sequence);
        prober.settle(wait / 2);
    }
}

Responder::Responder(const std::vector<Rail>& rails, ResponderOptions options) : options_(std::move(options)) {
    const std::uint16_t udp_port = options_.udp_port;
    for (const Rail& rail : std::span(rails).first(std::min(rails.size(), max_mesh_rails))) {
        AnnouncedRail announced{
            .address = rail.gids.empty() ? Gid{} : rail.gids[0].gid, .number = rail.number, .device = rail.port.device};

        std::unique_ptr<DatagramPort> port;
        if (rail.is_active()) {
            const auto opened = capture([&] { port = std::make_unique<DatagramPort>(rail.port, echo_flows); });
            if (!opened && opened.error().cause != Cause::unsupported) {
                errors_.push_back(opened.error().in(rail.port.label()));
                continue;
            }

            announced.qp = port ? port->qp_number() : kernel_qp;
            announced.mtu = port ? port->mtu() : 0;
            for (const GidEntry& gid : rail.gids) {
                auto udp = UdpSocket::open({gid.gid, gid.netdev.value_or("")}, udp_port, true);
                if (udp)
                    listeners_.push_back({std::move(*udp), ports_.size(), gid});
                else if (!gid.gid.is_link_local())
                    errors_.push_back(udp.error());
            }
        }

        announced_.push_back(std::move(announced));
        ports_.push_back(std::move(port));
    }

    if (listeners_.empty())
        fail(errors_.empty() ? Error{Cause::port_down, "no rail has a link and an address"} : errors_[0]);

    // A host name often resolves to the front-end network, so listen there too and tell callers the rails' addresses.
    for (const char* any : {"0.0.0.0", "::"}) {
        if (auto udp = UdpSocket::open({parse_gid(any).value_or(Gid{})}, udp_port, true))
            listeners_.push_back({std::move(*udp)});
    }
}

void Responder::echo(std::size_t rail) {
    for (const MeshPacket& probe : ports_[rail]->take().received) {
        const auto found = callers_.find(probe.session);
        if (probe.kind != Kind::probe || found == callers_.end() || found->second.rail != rail) continue;

        Caller& caller = found->second;
        ++probes_;
        caller.heard = Clock::now();
        caller.arrived.resize(std::max<std::size_t>(caller.arrived.size(), probe.flow + 1U));
        caller.arrived[probe.flow] |= 1U << probe.sequence;

        // Each search for a neighbour that is not there would hold up all other callers.
        if (caller.echo_fails) continue;
        caller.echo_fails = !capture([&] {
            // An echo that finds the queue full was not lost by the network.
            if (!ports_[rail]->send({Kind::echo, probe.session, probe.flow, probe.sequence}, 0, caller.echo_to))
                caller.overrun = true;
        });
    }
}

MeshPacket Responder::welcome_for(const MeshPacket& hello, const Listener& listener,
                                  const UdpSocket::Message& message) const {
    MeshPacket welcome{
        .kind = Kind::welcome, .session = hello.session, .hop_limit = message.hop_limit, .rails = announced_};

    // Who asks for the host gets the addresses that its job would use, and who asks for one address gets that one.
    for (const Listener& each : listeners_) {
        const bool is_wanted = hello.qp == 0 ? each.gid.index + 1 == hello.flow : &each == &listener;
        if (each.rail && is_wanted) welcome.rails[*each.rail].address = each.gid.gid;
    }

    if (options_.tells_everyone || options_.friends.contains(message.from)) {
        welcome.host = options_.host;
    } else {
        for (AnnouncedRail& rail : welcome.rails) rail.device.clear();
    }
    return welcome;
}

void Responder::answer(const Listener& listener, const UdpSocket::Message& message) {
    const auto request = decode_mesh_packet(message.bytes);
    if (!request) return;

    MeshPacket reply{.session = request->session};
    if (request->kind == Kind::hello) {
        reply = welcome_for(*request, listener, message);
        if (listener.rail && request->qp != 0 && ports_[*listener.rail]) {
            if (callers_.size() == max_callers)
                callers_.erase(
                    std::ranges::min_element(callers_, {}, [](const auto& each) { return each.second.heard; }));
            callers_.try_emplace(request->session,
                                 Caller{*listener.rail,
                                        {message.from, request->qp, listener.gid.index, request->traffic_class,
                                         static_cast<std::uint8_t>(request->sequence % 16)},
                                        ports_[*listener.rail]->overruns(),
                                        Clock::now()});
        }
    } else if (const auto found = callers_.find(request->session);
               request->kind == Kind::ask_tally && found != callers_.end()) {
        const Caller& caller = found->second;
        echo(caller.rail);
        reply.kind = Kind::tally;
        reply.arrived = caller.arrived;
        reply.overrun = caller.overrun || ports_[caller.rail]->overruns() != caller.overruns_before;
    } else {
        return;
    }

    static_assert(mesh_header_size + mesh_wire::host_size + (max_mesh_rails * mesh_wire::rail_size) <=
                  mesh_request_size);
    listener.udp.send(encode_mesh_packet(reply), message.from, message.port);
}

bool Responder::serve_until(Instant end) {
    std::vector<pollfd> watched;
    for (const auto& port : ports_) watched.push_back({port ? port->fd() : -1, POLLIN, 0});
    for (const Listener& listener : listeners_) watched.push_back({listener.udp.fd(), POLLIN, 0});

    bool called = false;
    while (Clock::now() < end && poll_until(watched, end)) {
        called = true;
        for (std::size_t at = 0; at < watched.size(); ++at) {
            if (watched[at].revents == 0) continue;
            if (at < ports_.size()) {
                echo(at);
            } else if (const Listener& listener = listeners_[at - ports_.size()];
                       const auto message = listener.udp.receive()) {
                answer(listener, *message);
            }
        }
    }
    return called;
}

}  // namespace diag

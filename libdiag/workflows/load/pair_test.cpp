#include "workflows/load/pair_test.hpp"

#include "core/text.hpp"
#include "verbs/ip_probe.hpp"

namespace diag {
namespace {

using State = MeshPair::State;

constexpr std::size_t connections_for_paths = 32, connections_for_rate = 4;

// Thrown if the responder does not answer at all, as against an error that it reports.
struct Gone : std::exception {
    explicit Gone(Error why) : error(std::move(why)) {}

    Error error;
};

LoadReply ask(ControlLink& link, const LoadRequest& request, Duration time_limit) {
    LoadReply reply;
    const auto asked = capture([&] {
        link.send(pack(request));
        unpack(link.receive(Clock::now() + time_limit), reply);
    });
    if (!asked) throw Gone(asked.error());
    if (reply.error)
        fail({reply.error->cause, "the peer says: " + printable(reply.error->message),
              printable(reply.error->hint.text)});
    return reply;
}

PairOutcome untested(const MeshEnd& one, const MeshEnd& other) {
    return {{.from = one, .to = other, .is_load = true}, {.from = other, .to = one, .is_load = true}};
}

void take_figures(MeshPair& pair, LoadFigures figures) {
    pair.state = State::ok;
    pair.gbps = figures.gbps;
    pair.paths = std::move(figures.paths);
    if (!figures.connection_gbps.empty()) pair.connection_gbps = std::move(figures.connection_gbps);
}

// A failure says something about the network only if the writes were not acknowledged, or a port is down.
void take_failure(PairOutcome& outcome, const Error& error, bool is_own_port_up) {
    MeshPair& pair = outcome.there.gbps ? outcome.back : outcome.there;
    if (error.cause == Cause::timeout) {
        pair.state = State::ip_only;
    } else if (error.cause == Cause::port_down) {
        pair.state = is_own_port_up ? State::peer_port_down : State::port_down;
    } else {
        outcome.error = error.in(pair.from.label() + " to " + printable(pair.to.label()));
    }
}

// The peer's responder for probes tells what was left of a packet's hop limit.
unsigned count_routers(const Rail& rail, const MeshEnd& theirs, const LoadOptions& options) {
    const auto to = parse_gid(theirs.address.value_or(""));
    if (!to || rail.gids.empty()) return 0;

    Pacer pacer(1000);
    std::vector<MeshRequest> hello{
        {{rail.gids[0].gid, rail.gids[0].netdev.value_or(""), *to, rail.traffic_class}, {.session = 1}}};
    exchange(hello, options.port, options.wait, false, pacer);
    return hello[0].answer ? static_cast<unsigned>(initial_hop_limit - hello[0].answer->hop_limit) : 0;
}

void find_responder(LoadPeer& peer, const LoadOptions& options, Instant patience) {
    const auto address = parse_gid(peer.name);
    const std::vector<IpAddress> addresses = address ? std::vector{*address} : addresses_of_name(peer.name);
    if (addresses.empty()) fail({Cause::not_found, "the name does not resolve"});

    for (;; std::this_thread::sleep_for(milliseconds(200))) {
        for (const IpAddress& each : addresses) {
            const auto found = capture(
                [&] { peer.presence = ControlLink::connect_to(each, options.port, Clock::now() + options.wait); });
            peer.address = each;
            if (found) return;
            if (&each == &addresses.back() && Clock::now() >= patience) fail(found.error());
        }
    }
}

bool is_still_there(const LoadPeer& peer, LoadHost& host, const LoadOptions& options) {
    LoadPeer again{peer.name};
    greet(again, host, options, {});
    return !again.error;
}

}  // namespace

void greet(LoadPeer& peer, LoadHost& host, const LoadOptions& options, Instant patience) {
    const auto greeted = capture([&] {
        if (!peer.presence) find_responder(peer, options, patience);

        try {
            LoadReply reply = ask(*peer.presence, {.token = options.token, .host = host.name}, 3 * options.wait);
            host.note_gbps(reply.best_gbps);
            peer.rails = std::move(reply.rails);
        } catch (const Gone& gone) {
            fail(gone.error);
        }
    });

    // The merge must know a host by one name.
    for (MeshEnd& rail : peer.rails) {
        if (!parse_gid(peer.name) || options.gather) rail.host = peer.name;
    }
    if (!greeted)
        peer.error = greeted.error().in(peer.name).with_hint(
            {"Start a responder that takes load from this host", Advice::allow_load});
}

PairOutcome test_with_peer(LoadHost& host, std::size_t rail, const LoadPeer& peer, const MeshEnd& theirs,
                           const LoadOptions& options, bool is_traced) {
    PairOutcome outcome = untested(host.end(rail), theirs);
    const Rail& own = host.rails[rail];

    const auto test = [&] {
        LoadPort& port = host.port(rail);
        const std::size_t count =
            options.connections.value_or(own.is_roce() ? connections_for_paths : connections_for_rate);
        const LoadOrder order{static_cast<std::uint32_t>(options.duration.count()), own.is_roce() && count > 1,
                              is_traced && own.is_roce() ? count_routers(own, theirs, options) : 0};

        const std::unique_lock lock(port.in_use, seconds(1));
        if (!lock) fail({Cause::busy, "it is busy with another pair"});

        auto link =
            capture([&] { return ControlLink::connect_to(peer.address, options.port, Clock::now() + options.wait); });
        if (!link) throw Gone(link.error());

        LoadConnections connections(port, count, port.own_settings());
        const LoadRequest request{LoadRequest::Kind::connect, options.token,         host.name, theirs.rail.value_or(0),
                                  port.own_settings(),        connections.address(), order};
        const LoadAddress address = ask(*link, request, seconds(30)).address;
        if (address.is_roce) outcome.there.to.address = outcome.back.from.address = ip_address_of(address.gid);
        connections.connect(address);

        take_figures(outcome.there, measure_load(connections, order));
        take_figures(outcome.back, ask(*link, {.kind = LoadRequest::Kind::write, .gbps = *outcome.there.gbps},
                                       (2 * options.duration) + seconds(60))
                                       .figures);
        host.note_gbps(std::max(*outcome.there.gbps, *outcome.back.gbps));
    };

    try {
        if (const auto tested = capture(test); !tested) take_failure(outcome, tested.error(), own.is_active());
    } catch (const Gone& gone) {
        // One lost conversation is no evidence against a host that answers the next.
        outcome = untested(host.end(rail), theirs);
        if (is_still_there(peer, host, options)) {
            take_failure(outcome, {Cause::busy, "the test broke off: " + gone.error.message}, true);
        } else {
            outcome.there.state = State::no_responder;
        }
    }
    return outcome;
}

PairOutcome test_within_host(LoadHost& host, std::size_t rail, std::size_t other, const LoadOptions& options) {
    PairOutcome outcome = untested(host.end(rail), host.end(other));

    const auto tested = capture([&] {
        const LoadSettings settings = host.port(rail).own_settings();
        const std::size_t count = options.connections.value_or(connections_for_rate);
        LoadConnections one(host.port(rail), count, settings);
        LoadConnections two(host.port(other), count, settings);
        one.connect(two.address());
        two.connect(one.address());

        const LoadOrder order{static_cast<std::uint32_t>(options.duration.count())};
        take_figures(outcome.there, measure_load(one, order));
        if (rail != other) take_figures(outcome.back, measure_load(two, order));
    });

    if (!tested) take_failure(outcome, tested.error(), host.rails[rail].is_active());
    return outcome;
}

}  // namespace diag

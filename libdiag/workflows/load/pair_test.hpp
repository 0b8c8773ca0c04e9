// Tests the bandwidth of one pair, both ways.
#pragma once

#include "verbs/control_link.hpp"
#include "verbs/mesh_packet.hpp"
#include "workflows/load/load_host.hpp"

namespace diag {

struct LoadOptions {
    milliseconds duration{500};
    std::optional<std::size_t> connections{};  // by default 32 between hosts on RoCE, and otherwise 4
    std::uint16_t port = default_mesh_port;
    std::string token{};
    milliseconds wait = seconds(3);
    std::optional<milliseconds> gather{};   // how long the other hosts may take to start, if they are expected
    std::optional<milliseconds> burn_in{};  // it repeats the test for this long
    std::optional<double> least_gbps{};
};

// A responder. While `presence` is open, it does not end.
struct LoadPeer {
    std::string name;
    IpAddress address{};
    std::optional<ControlLink> presence{};
    std::vector<MeshEnd> rails{};
    std::optional<Error> error{};  // why it is not there
};

// Finds it and learns its rails, or sets its error. Asked again, it passes on the best figure that it has seen.
void greet(LoadPeer& peer, LoadHost& host, const LoadOptions& options, Instant patience);

struct PairOutcome {
    MeshPair there, back;
    std::optional<Error> error{};  // why they are untested

    [[nodiscard]] bool was_busy() const { return error && error->cause == Cause::busy; }
};

// With `is_traced`, the routers of slow connections are found.
PairOutcome test_with_peer(LoadHost& host, std::size_t rail, const LoadPeer& peer, const MeshEnd& theirs,
                           const LoadOptions& options, bool is_traced);
PairOutcome test_within_host(LoadHost& host, std::size_t rail, std::size_t other, const LoadOptions& options);

}  // namespace diag

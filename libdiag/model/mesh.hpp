// What probing between hosts has found, and its JSON.
#pragma once

#include <array>

#include "core/archive.hpp"

namespace diag {

struct MeshEnd {
    std::optional<std::string> host{}, device{}, address{};
    std::optional<std::uint8_t> rail{};
    std::optional<std::uint16_t> mtu_bytes{};
    std::optional<Guid> guid{};                               // of an InfiniBand port
    std::optional<double> rate_gbps{};                        // of its link, unless that is software's
    std::optional<std::string> switch_name{}, switch_port{};  // from LLDP

    // Without the settings and the neighbour.
    [[nodiscard]] MeshEnd identity() const { return {host, device, address, rail, {}, guid}; }
    [[nodiscard]] std::string key() const { return address ? *address : label(); }

    [[nodiscard]] std::string label() const;  // "gpu07 mlx5_2 (10.2.0.7)", as far as that is known
    bool operator==(const MeshEnd&) const = default;
};

constexpr void describe(auto& field, Type<MeshEnd> /*type*/) {
    field("host", &MeshEnd::host);
    field("device", &MeshEnd::device);
    field("address", &MeshEnd::address);
    field("rail", &MeshEnd::rail);
    field("mtu_bytes", &MeshEnd::mtu_bytes);
    field("guid", &MeshEnd::guid);
    field("rate_gbps", &MeshEnd::rate_gbps);
    field("switch_name", &MeshEnd::switch_name);
    field("switch_port", &MeshEnd::switch_port);
}

// Probes on their way to the peer. Without a responder, a lost answer counts too.
struct Losses {
    std::uint32_t sent = 0, lost = 0;

    Losses& operator+=(Losses other) {
        sent += other.sent;
        lost += other.lost;
        return *this;
    }
    bool operator==(const Losses&) const = default;
};

constexpr void describe(auto& field, Type<Losses> /*type*/) {
    field("sent", &Losses::sent);
    field("lost", &Losses::lost);
}

// The flows of a pair that pass the same routers.
struct MeshPath {
    std::vector<std::string> hops{};  // empty for one that did not answer
    Losses flows{};                   // `lost` counts those that lost anything
    Losses small{}, full{};
    std::optional<std::uint32_t>
        slow{};  // flows that are late, or connections that carry far less than the pair's others

    // Adds the counts.
    MeshPath& operator+=(const MeshPath& other) {
        flows += other.flows;
        small += other.small;
        full += other.full;
        if (other.slow) slow = slow.value_or(0) + *other.slow;
        return *this;
    }
    bool operator==(const MeshPath&) const = default;
};

constexpr void describe(auto& field, Type<MeshPath> /*type*/) {
    field("hops", &MeshPath::hops);
    field("flows", &MeshPath::flows);
    field("small", &MeshPath::small);
    field("full", &MeshPath::full);
    field("slow_flows", &MeshPath::slow);
}

struct MeshPair {
    enum class State : std::uint8_t {
        untested,
        ok,
        late,
        slow,
        lossy,
        ip_only,
        silent,
        no_neighbour,
        no_responder,
        no_gateway,
        no_route,
        no_address,
        port_down,
        peer_port_down,
    };

    MeshEnd from{}, to{};
    State state = State::untested;
    std::optional<Losses> small{};
    std::optional<Losses> full{}, flows{}, echoes{};                    // only with a responder
    std::optional<Losses> ip{};                                         // only if RDMA got no answer
    std::optional<double> round_trip_us{};                              // the median
    std::vector<MeshPath> paths{};                                      // only if something was lost, late or slow
    std::optional<double> least_round_trip_us{}, tail_round_trip_us{};  // the latter is the 99th percentile

    std::optional<bool> is_load{};  // it is a test of the bandwidth from `from` to `to`
    std::optional<double> gbps{};
    std::optional<double> first_gbps{};                    // if it was tested again, alone
    std::optional<std::vector<double>> connection_gbps{};  // of each connection by itself

    [[nodiscard]] bool has_answered() const { return state >= State::ok && state <= State::slow; }
    bool operator==(const MeshPair&) const = default;
};

constexpr void describe(auto& field, Type<MeshPair> /*type*/) {
    field("from", &MeshPair::from);
    field("to", &MeshPair::to);
    field("state", &MeshPair::state);
    field("small", &MeshPair::small);
    field("full", &MeshPair::full);
    field("flows", &MeshPair::flows);
    field("echoes", &MeshPair::echoes);
    field("ip", &MeshPair::ip);
    field("round_trip_us", &MeshPair::round_trip_us);
    field("paths", &MeshPair::paths);
    field("least_round_trip_us", &MeshPair::least_round_trip_us);
    field("tail_round_trip_us", &MeshPair::tail_round_trip_us);
    field("bandwidth", &MeshPair::is_load);
    field("gbps", &MeshPair::gbps);
    field("first_gbps", &MeshPair::first_gbps);
    field("connection_gbps", &MeshPair::connection_gbps);
}

inline std::string_view name_of(MeshPair::State state) {
    return std::to_array<std::string_view>({"untested", "ok", "late", "slow", "lossy", "ip_only", "silent",
                                            "no_neighbour", "no_responder", "no_gateway", "no_route", "no_address",
                                            "port_down", "peer_port_down"})
        .at(static_cast<std::size_t>(state));
}
constexpr MeshPair::State last_of(MeshPair::State /*any*/) { return MeshPair::State::peer_port_down; }

// One end of a link, over a burn-in. A count is absent if it is not known for the whole time.
struct LoadedLink {
    std::string name{};
    PortNumber port = 0;
    std::optional<std::string> peer_name{};
    std::optional<PortNumber> peer_port{};
    double seconds = 0;
    std::optional<std::uint64_t> received_bytes{}, errors{}, times_down{};

    [[nodiscard]] bool has_failed() const { return errors > 0U || times_down > 0U; }
};

constexpr void describe(auto& field, Type<LoadedLink> /*type*/) {
    field("name", &LoadedLink::name);
    field("port", &LoadedLink::port);
    field("peer_name", &LoadedLink::peer_name);
    field("peer_port", &LoadedLink::peer_port);
    field("seconds", &LoadedLink::seconds);
    field("received_bytes", &LoadedLink::received_bytes);
    field("errors", &LoadedLink::errors);
    field("times_down", &LoadedLink::times_down);
}

struct Mesh {
    std::vector<MeshPair> pairs{};
    std::vector<Error> errors{};
    std::vector<LoadedLink> links{};
    std::vector<std::string> notes{};  // what limits the test, and is no fault

    void add(Mesh other);
};

// Loss at a port hits each flow alike, and loss on a path only the flows that take it.
bool loses_on_all_paths(const MeshPair& pair);

inline constexpr std::size_t max_mesh_file_size = std::size_t{512} << 20;
inline constexpr std::size_t max_mesh_hops = 16;

// Any number of results in JSON. Lines may start with "LABEL: ", and those of different labels may be mixed.
// A result that is damaged becomes one of the errors; it fails only if there is no result at all.
Result<Mesh> parse_mesh(std::string_view content);

// Of several results for one pair, the last stays.
void drop_repeats(std::vector<MeshPair>& pairs);

// A peer's kernel answers on one path and at one size. So a fault that a responder has shown stands until a responder
// shows that it is gone.
void keep_unrefuted_faults(std::vector<MeshPair>& pairs, const std::vector<MeshPair>& before);

}  // namespace diag

// What probing between hosts has found, and its JSON.
#pragma once

#include <array>

#include "core/archive.hpp"

namespace diag {

struct MeshEnd {
    std::optional<std::string> host{}, device{}, address{};
    std::optional<std::uint8_t> rail{};
    std::optional<std::uint16_t> mtu_bytes{};

    [[nodiscard]] std::string label() const;  // "gpu07 mlx5_2 (10.2.0.7)", as far as that is known
    bool operator==(const MeshEnd&) const = default;
};

constexpr void describe(auto& field, Type<MeshEnd> /*type*/) {
    field("host", &MeshEnd::host);
    field("device", &MeshEnd::device);
    field("address", &MeshEnd::address);
    field("rail", &MeshEnd::rail);
    field("mtu_bytes", &MeshEnd::mtu_bytes);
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

    // Adds the counts.
    MeshPath& operator+=(const MeshPath& other) {
        flows += other.flows;
        small += other.small;
        full += other.full;
        return *this;
    }
    bool operator==(const MeshPath&) const = default;
};

constexpr void describe(auto& field, Type<MeshPath> /*type*/) {
    field("hops", &MeshPath::hops);
    field("flows", &MeshPath::flows);
    field("small", &MeshPath::small);
    field("full", &MeshPath::full);
}

struct MeshPair {
    enum class State : std::uint8_t {
        untested,
        ok,
        lossy,
        ip_only,
        silent,
        no_neighbour,
        no_gateway,
        no_route,
        no_address,
        port_down,
        peer_port_down,
    };

    MeshEnd from{}, to{};
    State state = State::untested;
    std::optional<Losses> small{};
    std::optional<Losses> full{}, flows{}, echoes{};  // only with a responder
    std::optional<Losses> ip{};                       // only if RDMA got no answer
    std::optional<double> round_trip_us{};            // the median
    std::vector<MeshPath> paths{};                    // only if something was lost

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
}

inline std::string_view name_of(MeshPair::State state) {
    return std::array<std::string_view, 11>{"untested",   "ok",           "lossy",         "ip_only",
                                            "silent",     "no_neighbour", "no_gateway",    "no_route",
                                            "no_address", "port_down",    "peer_port_down"}
        .at(static_cast<std::size_t>(state));
}
constexpr MeshPair::State last_of(MeshPair::State /*any*/) { return MeshPair::State::peer_port_down; }

struct Mesh {
    std::vector<MeshPair> pairs{};
    std::vector<Error> errors{};
};

inline constexpr std::size_t max_mesh_file_size = std::size_t{512} << 20;
inline constexpr std::size_t max_mesh_hops = 16;

// Any number of results in JSON. Lines may start with "LABEL: ", and those of different labels may be mixed.
// A result that is damaged becomes one of the errors; it fails only if there is no result at all.
Result<Mesh> parse_mesh(std::string_view content);

// Of several results for one pair, the last stays.
void drop_repeats(std::vector<MeshPair>& pairs);

}  // namespace diag

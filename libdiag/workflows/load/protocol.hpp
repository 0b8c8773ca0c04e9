// What two hosts say to each other to test their bandwidth. The caller asks, and the responder answers each request
// once.
#pragma once

#include "model/mesh.hpp"
#include "verbs/load_port.hpp"

namespace diag {

inline constexpr seconds max_load_duration{60};

// How one direction is measured.
struct LoadOrder {
    std::uint32_t duration_ms = 0;
    bool takes_turns = false;  // each connection is measured by itself too, which takes as long again
    unsigned routers = 0;      // how many to trace, if some connections are slow
};

constexpr void describe(auto& field, Type<LoadOrder> /*type*/) {
    field("duration_ms", &LoadOrder::duration_ms);
    field("takes_turns", &LoadOrder::takes_turns);
    field("routers", &LoadOrder::routers);
}

struct LoadFigures {
    double gbps = 0;
    std::vector<double> connection_gbps{};
    std::vector<MeshPath> paths{};
};

constexpr void describe(auto& field, Type<LoadFigures> /*type*/) {
    field("gbps", &LoadFigures::gbps);
    field("connection_gbps", &LoadFigures::connection_gbps);
    field("paths", &LoadFigures::paths);
}

struct LoadRequest {
    enum class Kind : std::uint8_t {
        hello,    // the connection stays open for as long as the caller may want more
        connect,  // it reserves a rail until the connection closes, and the caller then writes
        write,    // now the responder does
    };

    Kind kind = Kind::hello;
    std::string token{};
    std::string host{};  // the caller's, as the job's list has it
    std::uint8_t rail = 0;
    LoadSettings settings{};
    LoadAddress address{};
    LoadOrder order{};
    double gbps = 0;  // that the caller has just reached
};

inline std::string_view name_of(LoadRequest::Kind kind) {
    return std::to_array<std::string_view>({"hello", "connect", "write"}).at(static_cast<std::size_t>(kind));
}
constexpr LoadRequest::Kind last_of(LoadRequest::Kind /*any*/) { return LoadRequest::Kind::write; }

constexpr void describe(auto& field, Type<LoadRequest> /*type*/) {
    field("kind", &LoadRequest::kind);
    field("token", &LoadRequest::token);
    field("host", &LoadRequest::host);
    field("rail", &LoadRequest::rail);
    field("settings", &LoadRequest::settings);
    field("address", &LoadRequest::address);
    field("order", &LoadRequest::order);
    field("gbps", &LoadRequest::gbps);
}

struct LoadReply {
    std::optional<Error> error{};
    std::vector<MeshEnd> rails{};
    double best_gbps = 0;  // that the responder has seen with any peer
    LoadAddress address{};
    LoadFigures figures{};
};

constexpr void describe(auto& field, Type<LoadReply> /*type*/) {
    field("error", &LoadReply::error);
    field("rails", &LoadReply::rails);
    field("best_gbps", &LoadReply::best_gbps);
    field("address", &LoadReply::address);
    field("figures", &LoadReply::figures);
}

}  // namespace diag

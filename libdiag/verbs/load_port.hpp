// RDMA writes on reliable connections, as fast as a port takes them. Everything here throws ThrownError.
#pragma once

#include <memory>
#include <mutex>

#include "core/fields.hpp"
#include "verbs/flow_labels.hpp"
#include "verbs/probe_way.hpp"

struct ibv_comp_channel;
struct ibv_context;
struct ibv_cq;
struct ibv_mr;
struct ibv_pd;
struct ibv_qp;

namespace diag {

inline constexpr std::size_t max_connections = 256;

// What one end tells the other.
struct LoadAddress {
    bool is_roce = false;
    Lid lid{};
    Gid gid{};
    bool needs_grh = false;
    unsigned mtu_code = 0;
    std::uint64_t buffer = 0;
    std::uint32_t key = 0;
    std::vector<std::uint32_t> qps{};
};

constexpr void describe(auto& field, Type<LoadAddress> /*type*/) {
    field("is_roce", &LoadAddress::is_roce);
    field("lid", &LoadAddress::lid);
    field("gid", &LoadAddress::gid);
    field("needs_grh", &LoadAddress::needs_grh);
    field("mtu_code", &LoadAddress::mtu_code);
    field("buffer", &LoadAddress::buffer);
    field("key", &LoadAddress::key);
    field("qps", &LoadAddress::qps);
}

// What both ends of a pair must agree on.
struct LoadSettings {
    std::uint8_t traffic_class = 0, service_level = 0;
    std::uint16_t pkey = 0;                    // on InfiniBand
    std::optional<std::uint16_t> gid_index{};  // if the job names one
};

constexpr void describe(auto& field, Type<LoadSettings> /*type*/) {
    field("traffic_class", &LoadSettings::traffic_class);
    field("service_level", &LoadSettings::service_level);
    field("pkey", &LoadSettings::pkey);
    field("gid_index", &LoadSettings::gid_index);
}

// An open rail, with a scratch buffer: the only memory that a peer can write to. Nothing can be read.
class LoadPort {
public:
    explicit LoadPort(const Rail& opened);

    [[nodiscard]] LoadSettings own_settings() const;
    [[nodiscard]] bool is_software() const { return flows_.is_software(); }

    const Rail& rail;
    std::timed_mutex in_use;  // by a pair

private:
    friend class LoadConnections;

    [[nodiscard]] std::uint16_t index_of(std::uint16_t pkey) const;

    FlowLabels flows_;
    LoadAddress address_;
    std::vector<std::uint16_t> pkeys_;
    std::vector<std::uint8_t> buffer_;
    std::shared_ptr<ibv_context> context_;
    std::shared_ptr<ibv_pd> pd_;
    std::shared_ptr<ibv_mr> region_;
};

// One end of a pair's connections.
class LoadConnections {
public:
    LoadConnections(LoadPort& port, std::size_t count, const LoadSettings& settings);

    [[nodiscard]] const LoadAddress& address() const { return own_; }
    void connect(const LoadAddress& peer);

    // Both give Gb/s, and fail with Cause::timeout if the peer does not acknowledge.
    double write_together(Duration length);
    double write_alone(std::size_t connection, Duration length);

    // Both only after `connect`. There are no flows if their paths cannot be traced.
    [[nodiscard]] ProbeWay way() const { return {own_.gid, netdev_, peer_.gid, settings_.traffic_class}; }
    [[nodiscard]] std::vector<FlowId> flows() const;

private:
    class Burst;

    LoadPort& port_;
    LoadSettings settings_;
    FlowLabels flows_;
    LoadAddress own_, peer_;
    std::uint16_t gid_index_ = 0, pkey_index_ = 0;
    std::string netdev_;
    std::size_t depth_;
    Duration round_trip_{};
    double bytes_per_second_ = 0;  // as far as that is known
    std::shared_ptr<ibv_comp_channel> channel_;
    std::shared_ptr<ibv_cq> cq_;
    std::vector<std::shared_ptr<ibv_qp>> qps_;
};

}  // namespace diag

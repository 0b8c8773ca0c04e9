// Two RC queue pairs on one port, connected to each other. Everything here throws ThrownError.
#pragma once

#include <infiniband/verbs.h>

#include <memory>

#include "host/gid_table.hpp"

struct rdma_cm_id;
struct rdma_event_channel;

namespace diag {

struct ProbeTarget {
    LocalPort port;
    std::optional<GidEntry> gid{};  // on iWARP, which connects by address, the IP address
    std::uint16_t pkey_index = 0;
};

class Loopback {
public:
    static constexpr std::uint32_t depth = 8;

    struct Buffers {
        std::array<std::uint64_t, 8> local, remote;
    };

    explicit Loopback(const ProbeTarget& target);

    [[nodiscard]] ibv_qp* sender() const { return qps_[0].get(); }
    [[nodiscard]] ibv_qp* receiver() const { return qps_[1].get(); }
    [[nodiscard]] const ibv_mr& region() const { return *region_; }
    [[nodiscard]] Buffers& buffers() const { return *buffers_; }
    [[nodiscard]] bool has_atomics() const { return has_atomics_; }

private:
    template <class Object>
    using Owned = std::shared_ptr<Object>;

    void allocate(ibv_context* context);
    [[nodiscard]] unsigned access() const;
    [[nodiscard]] ibv_qp_init_attr qp_attributes(std::size_t side) const;
    void connect_directly(const ProbeTarget& target);
    void connect_by_address(const ProbeTarget& target);

    // In this order, so that each goes before what it was made from.
    std::unique_ptr<Buffers> buffers_ = std::make_unique<Buffers>();
    Owned<ibv_context> context_;
    Owned<rdma_event_channel> channel_;
    std::vector<Owned<rdma_cm_id>> ids_;
    Owned<ibv_pd> pd_;
    Owned<ibv_mr> region_;
    std::array<Owned<ibv_cq>, 2> cqs_;
    std::array<Owned<ibv_qp>, 2> qps_;
    bool has_atomics_ = false;
};

}  // namespace diag

// Sends and receives unreliable RDMA datagrams on one port, in flows that differ in their UDP source port.
#pragma once

#include <map>
#include <memory>

#include "verbs/flow_labels.hpp"
#include "verbs/mesh_packet.hpp"
#include "verbs/probe_way.hpp"

struct ibv_ah;
struct ibv_comp_channel;
struct ibv_context;
struct ibv_cq;
struct ibv_mr;
struct ibv_pd;
struct ibv_qp;

namespace diag {

inline constexpr std::size_t max_address_handles = 4096;  // that a port keeps: one for each flow to each peer

// Its functions throw ThrownError.
class DatagramPort {
public:
    struct Destination {
        IpAddress address{};
        std::uint32_t qp = 0;
        std::uint16_t gid_index = 0;  // to send from
        std::uint8_t traffic_class = 0;
        std::uint8_t service_level = 0;
    };
    struct Completions {
        std::vector<MeshPacket> received, sent;
    };

    // It fails with Cause::unsupported on an adapter that lets programs send no datagrams.
    DatagramPort(const LocalPort& port, std::size_t flows);

    [[nodiscard]] std::uint32_t qp_number() const;
    [[nodiscard]] std::uint16_t mtu() const { return mtu_; }
    [[nodiscard]] FlowId flow_id(std::size_t flow) const;
    [[nodiscard]] bool spreads_flows() const { return flows_.spreads(); }
    [[nodiscard]] int fd() const;  // readable when `take` has something
    // How often so much had arrived that the port itself may have dropped more.
    [[nodiscard]] unsigned overruns() const { return overruns_; }

    // Finding the way takes time, which must not count as a round trip.
    void prepare(const Destination& to, std::size_t flow) { handle_for(to, flow); }
    // Padded to `size`. False if it cannot be sent now.
    bool send(const MeshPacket& packet, std::size_t size, const Destination& to);
    Completions take();

private:
    struct Buffers;
    struct Sender {
        std::shared_ptr<ibv_qp> qp;
        std::vector<std::size_t> free_slots{};
    };

    std::shared_ptr<ibv_qp> make_qp(std::size_t sends, std::size_t receives);
    void post_receive(std::size_t slot);
    std::shared_ptr<ibv_ah> handle_for(const Destination& to, std::size_t flow);

    PortNumber number_;
    std::uint16_t mtu_ = 0;
    FlowLabels flows_;
    std::size_t send_depth_ = 0;
    unsigned overruns_ = 0;
    std::shared_ptr<Buffers> buffers_;
    std::shared_ptr<ibv_context> context_;
    std::shared_ptr<ibv_pd> pd_;
    std::shared_ptr<ibv_mr> region_;
    std::shared_ptr<ibv_comp_channel> channel_;
    std::shared_ptr<ibv_cq> cq_;
    std::map<std::tuple<IpAddress, std::uint16_t, std::uint8_t, std::uint8_t, std::uint32_t>, std::shared_ptr<ibv_ah>>
        handles_;
    std::vector<std::shared_ptr<ibv_ah>> in_use_;  // by each slot that is being sent
    std::shared_ptr<ibv_qp> receiver_;
    std::vector<Sender> senders_;
};

}  // namespace diag

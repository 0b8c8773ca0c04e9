#include "verbs/loopback.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <rdma/rdma_cma.h>

#include "host/network.hpp"
#include "verbs/calls.hpp"

namespace diag {
namespace {

using namespace verbs;

// The ID that the next event is about.
rdma_cm_id* await(rdma_event_channel* channel, rdma_cm_event_type expected) {
    pollfd watched{channel->fd, POLLIN, 0};
    if (poll(&watched, 1, 3000) <= 0)
        fail({Cause::timeout, fmt::format("connecting: no {} in 3 s", rdma_event_str(expected))});
    rdma_cm_event* event = nullptr;
    check(rdma_get_cm_event(channel, &event), "connecting");
    const rdma_cm_event copy = *event;
    rdma_ack_cm_event(event);
    if (copy.event != expected)
        fail({Cause::refused, fmt::format("connecting: {}", rdma_event_str(copy.event)), "Check the firewall"});
    return copy.id;
}

}  // namespace

Loopback::Loopback(const ProbeTarget& target) {
    target.port.technology == Technology::iwarp ? connect_by_address(target) : connect_directly(target);
}

unsigned Loopback::access() const {
    return IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
           (has_atomics_ ? unsigned{IBV_ACCESS_REMOTE_ATOMIC} : 0);
}

void Loopback::allocate(ibv_context* context) {
    ibv_device_attr device{};
    check(ibv_query_device(context, &device), "querying the device");
    has_atomics_ = device.atomic_cap != IBV_ATOMIC_NONE;
    pd_ = own(ibv_alloc_pd(context), ibv_dealloc_pd, "allocating a protection domain");
    region_ = own(ibv_reg_mr(pd_.get(), buffers_.get(), sizeof(Buffers), access()), ibv_dereg_mr, "registering memory");
    for (auto& cq : cqs_)
        cq = own(ibv_create_cq(context, 2 * depth, nullptr, nullptr, 0), ibv_destroy_cq, "creating a completion queue");
}

ibv_qp_init_attr Loopback::qp_attributes(std::size_t side) const {
    ibv_qp_init_attr attributes{};
    attributes.send_cq = attributes.recv_cq = cqs_.at(side).get();
    attributes.cap = {depth, depth, 1, 1, 0};
    attributes.qp_type = IBV_QPT_RC;
    return attributes;
}

void Loopback::connect_directly(const ProbeTarget& target) {
    context_ = open_device(target.port.device);
    allocate(context_.get());
    ibv_port_attr port{};
    check(ibv_query_port(context_.get(), target.port.number, &port), "querying the port");
    for (std::size_t side = 0; side < 2; ++side) {
        ibv_qp_init_attr attributes = qp_attributes(side);
        qps_.at(side) = own(ibv_create_qp(pd_.get(), &attributes), ibv_destroy_qp, "creating an RC queue pair");
    }

    ibv_qp_attr wanted{};
    wanted.port_num = wanted.ah_attr.port_num = target.port.number;
    wanted.pkey_index = target.pkey_index;
    wanted.qp_access_flags = access();
    wanted.path_mtu = port.active_mtu;
    wanted.ah_attr.dlid = port.lid;
    wanted.max_rd_atomic = wanted.max_dest_rd_atomic = 1;
    wanted.min_rnr_timer = 12;
    wanted.timeout = 14;
    wanted.retry_cnt = wanted.rnr_retry = 6;  // 7 would retry for ever
    if (target.gid && (port.link_layer == IBV_LINK_LAYER_ETHERNET || (port.flags & IBV_QPF_GRH_REQUIRED) != 0)) {
        wanted.ah_attr.is_global = 1;
        wanted.ah_attr.grh.hop_limit = 64;
        wanted.ah_attr.grh.sgid_index = static_cast<std::uint8_t>(target.gid->index);
        std::ranges::copy(target.gid->gid.bytes, wanted.ah_attr.grh.dgid.raw);
    }

    const std::array<std::pair<ibv_qp_state, int>, 3> steps{
        {{IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
         {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                           IBV_QP_MIN_RNR_TIMER},
         {IBV_QPS_RTS,
          IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC}}};
    for (const auto& [state, mask] : steps) {
        for (std::size_t side = 0; side < 2; ++side) {
            wanted.qp_state = state;
            wanted.dest_qp_num = qps_.at(1 - side)->qp_num;
            check(ibv_modify_qp(qps_.at(side).get(), &wanted, IBV_QP_STATE | mask), "connecting the queue pairs");
        }
    }
}

void Loopback::connect_by_address(const ProbeTarget& target) {
    channel_ = own(rdma_create_event_channel(), rdma_destroy_event_channel, "opening the connection manager");
    const auto keep = [&](rdma_cm_id* id) { return ids_.emplace_back(id, rdma_destroy_id).get(); };
    const auto new_id = [&] {
        rdma_cm_id* id = nullptr;
        check(rdma_create_id(channel_.get(), &id, nullptr, RDMA_PS_TCP), "creating a connection");
        return keep(id);
    };
    const auto add_qp = [&](std::size_t side, rdma_cm_id* id) {
        ibv_qp_init_attr attributes = qp_attributes(side);
        check(rdma_create_qp(id, pd_.get(), &attributes), "creating an RC queue pair");
        qps_.at(side) = {id->qp, [id](ibv_qp*) { rdma_destroy_qp(id); }};
    };

    sockaddr_storage address = socket_address(target.gid->gid, 0, target.gid->netdev.value_or(""));
    rdma_cm_id* listener = new_id();
    check(rdma_bind_addr(listener, reinterpret_cast<sockaddr*>(&address)),
          "binding to " + ip_address_of(target.gid->gid));
    check(rdma_listen(listener, 1), "listening");
    rdma_cm_id* client = new_id();
    check(rdma_resolve_addr(client, reinterpret_cast<sockaddr*>(&address), rdma_get_local_addr(listener), 2000),
          "connecting");
    await(channel_.get(), RDMA_CM_EVENT_ADDR_RESOLVED);
    if (client->verbs->device->name != target.port.device)
        fail({Cause::inconsistent,
              fmt::format("{} leads to {}", ip_address_of(target.gid->gid), client->verbs->device->name)});
    check(rdma_resolve_route(client, 2000), "connecting");
    await(channel_.get(), RDMA_CM_EVENT_ROUTE_RESOLVED);

    allocate(client->verbs);
    rdma_conn_param parameters{};
    parameters.responder_resources = parameters.initiator_depth = 1;
    add_qp(0, client);
    check(rdma_connect(client, &parameters), "connecting");
    rdma_cm_id* server = keep(await(channel_.get(), RDMA_CM_EVENT_CONNECT_REQUEST));
    add_qp(1, server);
    check(rdma_accept(server, &parameters), "accepting");
    for (int side = 0; side < 2; ++side) await(channel_.get(), RDMA_CM_EVENT_ESTABLISHED);
}

}  // namespace diag

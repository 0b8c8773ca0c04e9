#include "verbs/datagram_port.hpp"

#include <fcntl.h>
#include <infiniband/verbs.h>

#include "verbs/calls.hpp"

namespace diag {
namespace {

using namespace verbs;

constexpr std::uint32_t q_key = 0x4D455348;
constexpr std::size_t receive_depth = 1024, send_slots = 1024, route_header_size = 40, largest_mtu = 4096;
// A bond sends each queue pair by one of its members, so there must be several.
constexpr std::size_t least_senders = 8;

ibv_sge piece(std::span<std::uint8_t> bytes, const ibv_mr& region) {
    return {reinterpret_cast<std::uintptr_t>(bytes.data()), static_cast<std::uint32_t>(bytes.size()), region.lkey};
}

}  // namespace

// Only headers matter, so all messages share their padding. That keeps the locked memory small.
struct DatagramPort::Buffers {
    std::array<std::array<std::uint8_t, route_header_size + mesh_header_size>, receive_depth> in;
    std::array<std::array<std::uint8_t, mesh_header_size>, send_slots> out;
    std::array<std::uint8_t, largest_mtu> padding, discarded;
};

DatagramPort::DatagramPort(const LocalPort& port, std::size_t flows)
    : number_(port.number),
      buffers_(std::make_shared<Buffers>()),
      context_(open_device(port.device)),
      in_use_(send_slots) {
    ibv_device_attr device{};
    ibv_port_attr attributes{};
    check(ibv_query_device(context_.get(), &device), "querying the device");
    check(ibv_query_port(context_.get(), number_, &attributes), "querying the port");
    flows_ = FlowLabels(device.vendor_id);
    mtu_ = static_cast<std::uint16_t>(std::min(std::size_t{128} << attributes.active_mtu, largest_mtu));

    pd_ = own(ibv_alloc_pd(context_.get()), ibv_dealloc_pd, "allocating a protection domain");
    region_ = own(ibv_reg_mr(pd_.get(), buffers_.get(), sizeof(Buffers), int{IBV_ACCESS_LOCAL_WRITE}), ibv_dereg_mr,
                  "registering memory");
    channel_ = own(ibv_create_comp_channel(context_.get()), ibv_destroy_comp_channel, "creating a completion channel");
    fcntl(channel_->fd, F_SETFL, O_NONBLOCK);
    cq_ = own(ibv_create_cq(context_.get(), receive_depth + send_slots, nullptr, channel_.get(), 0), ibv_destroy_cq,
              "creating a completion queue");
    check(ibv_req_notify_cq(cq_.get(), 0), "asking for completions");

    receiver_ = make_qp(1, receive_depth);
    for (std::size_t slot = 0; slot < receive_depth; ++slot) post_receive(slot);
    const std::size_t count = flows_.is_software() ? flows : std::min(flows, least_senders);
    send_depth_ = std::min<std::size_t>(send_slots / count, 256);
    for (std::size_t at = 0; at < count; ++at) {
        Sender& sender = senders_.emplace_back(Sender{make_qp(send_depth_, 1)});
        for (std::size_t slot = 0; slot < send_depth_; ++slot) sender.free_slots.push_back((at * send_depth_) + slot);
    }
}

std::shared_ptr<ibv_qp> DatagramPort::make_qp(std::size_t sends, std::size_t receives) {
    ibv_qp_init_attr initial{};
    initial.send_cq = initial.recv_cq = cq_.get();
    initial.cap = {static_cast<std::uint32_t>(sends), static_cast<std::uint32_t>(receives), 2, 2, 0};
    initial.qp_type = IBV_QPT_UD;
    initial.sq_sig_all = 1;

    // Huawei's HIP08 refuses them as invalid.
    ibv_qp* created = ibv_create_qp(pd_.get(), &initial);
    if (created == nullptr && errno == EINVAL) errno = EOPNOTSUPP;
    auto qp = own(created, ibv_destroy_qp, "creating a UD queue pair");

    ibv_qp_attr wanted{};
    wanted.port_num = number_;
    wanted.qkey = q_key;
    for (const auto& [state, mask] :
         {std::pair<ibv_qp_state, int>{IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY},
          {IBV_QPS_RTR, 0},
          {IBV_QPS_RTS, IBV_QP_SQ_PSN}}) {
        wanted.qp_state = state;
        check(ibv_modify_qp(qp.get(), &wanted, IBV_QP_STATE | mask), "starting a UD queue pair");
    }
    return qp;
}

void DatagramPort::post_receive(std::size_t slot) {
    std::array pieces{piece(buffers_->in.at(slot), *region_), piece(buffers_->discarded, *region_)};
    ibv_recv_wr request{send_slots + slot, nullptr, pieces.data(), 2};
    ibv_recv_wr* bad = nullptr;
    check(ibv_post_recv(receiver_.get(), &request, &bad), "posting a receive");
}

std::uint32_t DatagramPort::qp_number() const { return receiver_->qp_num; }
int DatagramPort::fd() const { return channel_->fd; }

FlowId DatagramPort::flow_id(std::size_t flow) const {
    return flows_.id_of(flow, senders_[flow % senders_.size()].qp->qp_num);
}

std::shared_ptr<ibv_ah> DatagramPort::handle_for(const Destination& to, std::size_t flow) {
    const std::tuple key(to.address, to.gid_index, to.traffic_class, to.service_level, flows_.label_of(flow));
    if (const auto known = handles_.find(key); known != handles_.end()) return known->second;
    if (handles_.size() == max_address_handles) handles_.clear();

    ibv_ah_attr attributes{};
    attributes.is_global = 1;
    attributes.port_num = number_;
    std::ranges::copy(to.address.bytes, attributes.grh.dgid.raw);
    attributes.sl = to.service_level;
    attributes.grh.flow_label = flows_.label_of(flow);
    attributes.grh.sgid_index = static_cast<std::uint8_t>(to.gid_index);
    attributes.grh.hop_limit = 64;
    attributes.grh.traffic_class = to.traffic_class;
    return handles_[key] = own(ibv_create_ah(pd_.get(), &attributes), ibv_destroy_ah,
                               "finding the way to " + ip_address_of(to.address));
}

bool DatagramPort::send(const MeshPacket& packet, std::size_t size, const Destination& to) {
    Sender& sender = senders_[packet.flow % senders_.size()];
    if (sender.free_slots.empty()) return false;

    const std::size_t slot = sender.free_slots.back();
    in_use_[slot] = handle_for(to, packet.flow);
    copy_from(encode_mesh_packet(packet), 0, buffers_->out.at(slot));
    const std::size_t padding = std::clamp<std::size_t>(size, mesh_header_size, mtu_) - mesh_header_size;
    std::array pieces{piece(buffers_->out.at(slot), *region_),
                      piece(std::span(buffers_->padding).first(padding), *region_)};

    ibv_send_wr request{};
    request.wr_id = slot;
    request.sg_list = pieces.data();
    request.num_sge = padding == 0 ? 1 : 2;
    request.opcode = IBV_WR_SEND;
    request.wr.ud = {in_use_[slot].get(), to.qp, q_key};

    ibv_send_wr* bad = nullptr;
    check(ibv_post_send(sender.qp.get(), &request, &bad), "posting a send");
    sender.free_slots.pop_back();
    return true;
}

DatagramPort::Completions DatagramPort::take() {
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    if (ibv_get_cq_event(channel_.get(), &cq, &context) == 0) {
        ibv_ack_cq_events(cq, 1);
        check(ibv_req_notify_cq(cq, 0), "asking for completions");
    }

    Completions done;
    std::vector<std::size_t> emptied;
    for (ibv_wc completion{}; ibv_poll_cq(cq_.get(), 1, &completion) > 0;) {
        if (completion.status != IBV_WC_SUCCESS)
            fail({Cause::io, std::string("a datagram failed: ") + ibv_wc_status_str(completion.status)});

        const std::size_t slot = completion.wr_id;
        if (slot < send_slots) {
            senders_[slot / send_depth_].free_slots.push_back(slot);
            if (auto packet = decode_mesh_packet(buffers_->out.at(slot))) done.sent.push_back(std::move(*packet));
            continue;
        }

        const Bytes bytes = buffers_->in.at(emptied.emplace_back(slot - send_slots));
        if (completion.byte_len < bytes.size()) continue;
        if (auto packet = decode_mesh_packet(bytes.subspan(route_header_size)))
            done.received.push_back(std::move(*packet));
    }

    if (emptied.size() > receive_depth / 2) ++overruns_;
    for (const std::size_t slot : emptied) post_receive(slot);
    return done;
}

}  // namespace diag

#include "verbs/load_port.hpp"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <infiniband/verbs.h>

#include "verbs/calls.hpp"

namespace diag {
namespace {

using verbs::check;
using verbs::own;

// Eight rails stay under the usual limit of 8 MiB on locked memory.
constexpr std::size_t scratch_size = std::size_t{512} << 10;
constexpr std::size_t most_requests = 512;  // under way, over all connections
constexpr std::uint16_t pkey_base = 0x7FFF;

double in_seconds(Duration length) { return std::chrono::duration<double>(length).count(); }

}  // namespace

LoadPort::LoadPort(const Rail& opened)
    : rail(opened), buffer_(scratch_size), context_(verbs::open_device(opened.port.device)) {
    ibv_device_attr device{};
    ibv_port_attr port{};
    check(ibv_query_device(context_.get(), &device), "querying the device");
    check(ibv_query_port(context_.get(), rail.port.number, &port), "querying the port");
    flows_ = FlowLabels(device.vendor_id);

    for (int index = 0; !rail.is_roce() && index < port.pkey_tbl_len; ++index) {
        __be16 key = 0;
        check(ibv_query_pkey(context_.get(), rail.port.number, index, &key), "reading the partitions");
        pkeys_.push_back(be16toh(key));
    }

    pd_ = own(ibv_alloc_pd(context_.get()), ibv_dealloc_pd, "allocating a protection domain");
    region_ =
        own(ibv_reg_mr(pd_.get(), buffer_.data(), buffer_.size(), IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE),
            ibv_dereg_mr, "registering memory");
    address_ = {rail.is_roce(),
                Lid{port.lid},
                rail.port.gid.value_or(Gid{}),
                (port.flags & IBV_QPF_GRH_REQUIRED) != 0,
                port.active_mtu,
                reinterpret_cast<std::uintptr_t>(buffer_.data()),
                region_->rkey};
}

LoadSettings LoadPort::own_settings() const {
    LoadSettings settings{rail.traffic_class, rail.service_level};
    if (rail.has_named_gid) settings.gid_index = rail.gids[0].index;
    if (rail.is_roce()) return settings;

    settings.pkey = rail.pkey_index < pkeys_.size() ? pkeys_[rail.pkey_index] : 0;
    if ((settings.pkey & pkey_base) == 0)
        fail({Cause::not_found, fmt::format("it has no partition at index {}", rail.pkey_index),
              "Check NCCL_IB_PKEY, and the subnet manager's partitions"});
    return settings;
}

std::uint16_t LoadPort::index_of(std::uint16_t pkey) const {
    const auto is_it = [&](std::uint16_t each) { return ((each ^ pkey) & pkey_base) == 0; };
    if (rail.pkey_index < pkeys_.size() && is_it(pkeys_[rail.pkey_index])) return rail.pkey_index;

    const auto found = std::ranges::find_if(pkeys_, is_it);
    if (found == pkeys_.end())
        fail({Cause::not_found, fmt::format("{} is not in partition 0x{:04x}", rail.port.label(), pkey & pkey_base),
              "Check the subnet manager's partitions"});
    return static_cast<std::uint16_t>(found - pkeys_.begin());
}

LoadConnections::LoadConnections(LoadPort& port, std::size_t count, const LoadSettings& settings)
    : port_(port),
      settings_(settings),
      flows_(port.flows_.for_connections()),
      own_(port.address_),
      depth_(std::max<std::size_t>(most_requests / count, 64)) {
    const Rail& rail = port.rail;
    if (rail.is_roce()) {
        if (rail.gids.empty()) fail({Cause::not_found, rail.port.label() + " has no RoCE v2 address"});

        const auto named =
            std::ranges::find_if(rail.gids, [&](const GidEntry& each) { return each.index == settings.gid_index; });
        const GidEntry& entry = named == rail.gids.end() ? rail.gids[0] : *named;
        std::tie(own_.gid, gid_index_, netdev_) = std::tuple(entry.gid, entry.index, entry.netdev.value_or(""));
    } else {
        pkey_index_ = port.index_of(settings.pkey);
    }

    channel_ =
        own(ibv_create_comp_channel(port.context_.get()), ibv_destroy_comp_channel, "creating a completion channel");
    fcntl(channel_->fd, F_SETFL, O_NONBLOCK);
    cq_ = own(ibv_create_cq(port.context_.get(), most_requests, nullptr, channel_.get(), 0), ibv_destroy_cq,
              "creating a completion queue");

    ibv_qp_init_attr initial{};
    initial.send_cq = initial.recv_cq = cq_.get();
    initial.qp_type = IBV_QPT_RC;
    while (qps_.size() < count) {
        initial.cap = {static_cast<std::uint32_t>(depth_), 1, 1, 1, 0};
        qps_.push_back(own(ibv_create_qp(port.pd_.get(), &initial), ibv_destroy_qp, "creating an RC queue pair"));
        own_.qps.push_back(qps_.back()->qp_num);
    }
}

void LoadConnections::connect(const LoadAddress& peer) {
    if (peer.is_roce != own_.is_roce || peer.qps.size() != qps_.size() || peer.mtu_code < IBV_MTU_256)
        fail({Cause::unsupported, "the two ports are not of one kind"});
    peer_ = peer;

    ibv_qp_attr wanted{};
    wanted.port_num = port_.rail.port.number;
    wanted.pkey_index = pkey_index_;
    wanted.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
    wanted.path_mtu = static_cast<ibv_mtu>(std::min(own_.mtu_code, peer.mtu_code));
    wanted.max_rd_atomic = wanted.max_dest_rd_atomic = 1;
    wanted.min_rnr_timer = 12;
    wanted.timeout = 18;  // a second
    wanted.retry_cnt = 7;

    ibv_ah_attr& path = wanted.ah_attr;
    path.port_num = wanted.port_num;
    path.dlid = peer.lid.value;
    path.sl = settings_.service_level;
    if (own_.is_roce || own_.needs_grh || peer.needs_grh) {
        path.is_global = 1;
        path.grh.hop_limit = 64;
        path.grh.sgid_index = static_cast<std::uint8_t>(gid_index_);
        path.grh.traffic_class = settings_.traffic_class;
        std::ranges::copy(peer.gid.bytes, path.grh.dgid.raw);
    }

    constexpr std::array<std::pair<ibv_qp_state, int>, 3> steps{
        {{IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
         {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                           IBV_QP_MIN_RNR_TIMER},
         {IBV_QPS_RTS,
          IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC}}};
    for (std::size_t at = 0; at < qps_.size(); ++at) {
        wanted.dest_qp_num = peer.qps[at];
        path.grh.flow_label = own_.is_roce ? flows_.label_of(at) : 0;

        for (const auto& [state, mask] : steps) {
            wanted.qp_state = state;
            const int status = ibv_modify_qp(qps_[at].get(), &wanted, IBV_QP_STATE | mask);
            if (status == ETIMEDOUT || status == ENETUNREACH || status == EHOSTUNREACH)
                fail({Cause::timeout, "no way to " + ip_address_of(peer.gid) + " was found"});
            check(status, "connecting an RC queue pair");
        }
    }
}

std::vector<FlowId> LoadConnections::flows() const {
    std::vector<FlowId> ids;
    for (std::size_t at = 0; own_.is_roce && flows_.spreads() && at < qps_.size(); ++at)
        ids.push_back(flows_.id_of(at, own_.qps[at]));
    return ids;
}

// Keeps some connections busy. What is under way lasts for 10 to 80 ms at the rate that they reach, whatever that is:
// enough to sleep between completions, and little enough to end in time.
class LoadConnections::Burst {
public:
    Burst(LoadConnections& owner, std::size_t first, std::size_t count)
        : owner_(owner),
          first_(first),
          under_way_(count),
          mtu_(std::size_t{128} << std::min(owner.own_.mtu_code, owner.peer_.mtu_code)) {
        fit_window();
    }

    // In bytes a second, from the first completion after `warm_up` to the last one before it has drained.
    double run(Duration length, Duration warm_up) {
        const Instant start = Clock::now();
        const bool is_alone = warm_up == Duration();
        Mark first;
        Mark last;
        Mark fitted{start, 0};

        for (bool is_filling = true; is_filling || requests_ > 0;) {
            if (is_filling) fill();
            take_completions();
            const Mark now{Clock::now(), completed_};

            if (now.time >= start + warm_up && first.bytes == 0) first = now;
            if (is_filling || is_alone) last = now;
            is_filling = is_filling && (now.time < start + length || last.bytes <= first.bytes);

            if (!is_alone && now.bytes - fitted.bytes >= window_) {
                owner_.bytes_per_second_ =
                    std::min(rate_between(fitted, now), 4 * static_cast<double>(window_) / queue_seconds());
                fitted = now;
                fit_window();
            }
        }
        return rate_between(first, last);
    }

    Duration time_one_write() {
        const Instant start = Clock::now();
        post(0, 1);
        take_completions();
        return Clock::now() - start;
    }

private:
    struct Mark {
        Instant time{};
        std::uint64_t bytes = 0;
    };

    static double rate_between(const Mark& one, const Mark& other) {
        return static_cast<double>(other.bytes - one.bytes) / std::max(in_seconds(other.time - one.time), 1e-9);
    }

    // Many connections share the queue, and small writes would cost a slow device some of its rate.
    [[nodiscard]] double queue_seconds() const {
        return (under_way_.size() == 1 ? 0.01 : 0.08) + (2 * in_seconds(owner_.round_trip_));
    }

    void fit_window() {
        const std::size_t count = under_way_.size();
        const double wanted =
            std::min(owner_.bytes_per_second_ * queue_seconds(), static_cast<double>(most_requests * scratch_size));
        const std::size_t each = std::max(static_cast<std::size_t>(wanted) / count, 2 * mtu_);

        message_ = std::clamp(each / (count == 1 ? 8 : 2) / mtu_ * mtu_, mtu_, scratch_size);
        depth_ = std::min({each / message_, owner_.depth_, most_requests / count});
        window_ = count * depth_ * message_;
    }

    void post(std::size_t connection, std::size_t size) {
        const LoadPort& port = owner_.port_;
        ibv_sge piece{port.address_.buffer, static_cast<std::uint32_t>(size), port.region_->lkey};
        ibv_send_wr request{};
        request.wr_id = size * max_connections + connection;
        request.sg_list = &piece;
        request.num_sge = 1;
        request.opcode = IBV_WR_RDMA_WRITE;
        request.send_flags = IBV_SEND_SIGNALED;
        request.wr.rdma = {owner_.peer_.buffer, owner_.peer_.key};

        ibv_send_wr* bad = nullptr;
        check(ibv_post_send(owner_.qps_[first_ + connection].get(), &request, &bad), "posting a write");
        ++under_way_[connection];
        ++requests_;
    }

    void fill() {
        for (std::size_t connection = 0; connection < under_way_.size(); ++connection) {
            while (under_way_[connection] < depth_) post(connection, message_);
        }
    }

    bool poll_completions() {
        const int count = ibv_poll_cq(owner_.cq_.get(), static_cast<int>(completions_.size()), completions_.data());
        if (count < 0) fail({Cause::io, "the completions cannot be read"});

        for (const ibv_wc& completion : std::span(completions_).first(static_cast<std::size_t>(count))) {
            if (completion.status != IBV_WC_SUCCESS)
                fail({completion.status == IBV_WC_RETRY_EXC_ERR ? Cause::timeout : Cause::io,
                      std::string("a write failed: ") + ibv_wc_status_str(completion.status)});

            --under_way_.at(completion.wr_id % max_connections);
            --requests_;
            completed_ += completion.wr_id / max_connections;
        }
        return count > 0;
    }

    // At least one.
    void take_completions() {
        constexpr seconds patience{8};  // about the adapter's own

        for (const Instant end = Clock::now() + patience; !poll_completions();) {
            check(ibv_req_notify_cq(owner_.cq_.get(), 0), "asking for completions");
            if (poll_completions()) return;

            pollfd watched{owner_.channel_->fd, POLLIN, 0};
            if (!poll_until({&watched, 1}, end) && Clock::now() >= end)
                fail({Cause::timeout, "the writes are not acknowledged"});

            ibv_cq* cq = nullptr;
            void* context = nullptr;
            if (ibv_get_cq_event(owner_.channel_.get(), &cq, &context) == 0) ibv_ack_cq_events(cq, 1);
        }
    }

    LoadConnections& owner_;
    std::size_t first_;
    std::vector<std::size_t> under_way_;  // requests, on each connection
    std::size_t mtu_;
    std::size_t message_ = 0, depth_ = 0, window_ = 0;
    std::size_t requests_ = 0;
    std::uint64_t completed_ = 0;  // bytes
    std::array<ibv_wc, most_requests> completions_{};
};

double LoadConnections::write_together(Duration length) {
    // The first write may have to wait for a neighbour to be found.
    Burst(*this, 0, 1).time_one_write();

    // A round trip beyond that of 1,000 km of fibre is a queue, and more writes under way would only lengthen it.
    round_trip_ = milliseconds(10);
    for (int tries = 0; tries < 2; ++tries) round_trip_ = std::min(round_trip_, Burst(*this, 0, 1).time_one_write());

    bytes_per_second_ = Burst(*this, 0, qps_.size()).run(length, length / 5);
    return bytes_per_second_ * 8 / 1e9;
}

double LoadConnections::write_alone(std::size_t connection, Duration length) {
    return Burst(*this, connection, 1).run(length, {}) * 8 / 1e9;
}

}  // namespace diag

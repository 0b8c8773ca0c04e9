// Preloaded, it stands in for libibverbs on an InfiniBand host, and moves no byte. tests/lab/README.md has its
// settings.
#include <endian.h>
#include <infiniband/verbs.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <deque>
#include <fstream>
#include <string>

#include "stand_in.hpp"

#undef ibv_query_port
#undef ibv_reg_mr

namespace {

using stand_in::setting;

constexpr std::array<std::uint16_t, 4> pkeys{0xFFFF, 0x8001, 0x8002, 0};

struct CompletionQueue : ibv_cq {
    std::deque<ibv_wc> waiting;
};

struct QueuePair : ibv_qp {
    ibv_qp_attr wanted{};
    double gbps = 0;
    bool is_cut_off = false;
};

auto& devices() {
    static auto all = [] {
        std::array<ibv_device, 9> made{};
        for (std::size_t at = 0; at < made.size(); ++at) {
            (at < 8 ? "mlx5_" + std::to_string(at) : "ibsim0").copy(made.at(at).name, sizeof made.at(at).name);
            made.at(at).node_type = IBV_NODE_CA;
            made.at(at).transport_type = IBV_TRANSPORT_IB;
        }
        return made;
    }();
    return all;
}

unsigned lid_of(const ibv_context* context) {
    return (100 * stand_in::host_number()) + static_cast<unsigned>(context->device - devices().data()) + 1;
}

int post_send(ibv_qp* qp, ibv_send_wr* request, ibv_send_wr** /*bad*/) {
    const auto* pair = static_cast<QueuePair*>(qp);
    if (qp->state != IBV_QPS_RTS) return EINVAL;

    for (; request != nullptr; request = request->next) {
        ibv_wc completion{};
        completion.wr_id = request->wr_id;
        completion.status = pair->is_cut_off ? IBV_WC_RETRY_EXC_ERR : IBV_WC_SUCCESS;
        if (pair->gbps > 0) stand_in::pass_time(8.0 * request->sg_list->length / pair->gbps);
        if ((request->send_flags & IBV_SEND_SIGNALED) != 0)
            static_cast<CompletionQueue*>(qp->send_cq)->waiting.push_back(completion);
    }
    return 0;
}

int poll_cq(ibv_cq* cq, int most, ibv_wc* completions) {
    auto& waiting = static_cast<CompletionQueue*>(cq)->waiting;
    int count = 0;
    for (; count < most && !waiting.empty(); waiting.pop_front()) completions[count++] = waiting.front();
    return count;
}

void log_path(const ibv_qp& qp, const ibv_qp_attr& wanted) {
    const char* path = std::getenv("STAND_IN_LOG");
    if (path == nullptr) return;

    const ibv_ah_attr& way = wanted.ah_attr;
    std::string line;
    for (const auto& [name, value] : std::initializer_list<std::pair<std::string, unsigned>>{
             {"type", qp.qp_type},
             {"lid", lid_of(qp.context)},
             {"port", wanted.port_num},
             {"pkey", pkeys.at(wanted.pkey_index)},
             {"access", wanted.qp_access_flags},
             {"mtu", wanted.path_mtu},
             {"dlid", way.dlid},
             {"peer", wanted.dest_qp_num >> 12},
             {"sl", way.sl},
             {"path_bits", way.src_path_bits},
             {"static_rate", way.static_rate},
             {"path_port", way.port_num},
             {"is_global", way.is_global},
             {"sgid_index", way.is_global == 0 ? 0 : way.grh.sgid_index},
             {"dgid", way.is_global == 0 ? 0 : be64toh(way.grh.dgid.global.interface_id) & 0xFFFF}})
        line += name + "=" + std::to_string(value) + " ";
    std::ofstream(path, std::ios::app) << line + "\n";
}

}  // namespace

// NOLINTBEGIN(cppcoreguidelines-owning-memory): the interface is C's
extern "C" {

ibv_device** ibv_get_device_list(int* num_devices) {
    auto** list = new ibv_device*[devices().size() + 1]();
    for (std::size_t at = 0; at < devices().size(); ++at) list[at] = &devices().at(at);
    if (num_devices != nullptr) *num_devices = static_cast<int>(devices().size());
    return list;
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }

__be64 ibv_get_device_guid(ibv_device* /*device*/) { return htobe64(1); }

ibv_context* ibv_open_device(ibv_device* device) {
    auto* context = new ibv_context{};
    context->device = device;
    context->ops.post_send = post_send;
    context->ops.poll_cq = poll_cq;
    context->ops.req_notify_cq = [](ibv_cq*, int) { return 0; };
    return context;
}

int ibv_query_device(ibv_context* /*context*/, ibv_device_attr* device_attr) {
    *device_attr = {};
    device_attr->vendor_id = 0x02C9;
    device_attr->vendor_part_id = 4123;
    device_attr->max_qp = device_attr->max_qp_wr = device_attr->max_cqe = 1 << 15;
    device_attr->max_qp_rd_atom = device_attr->max_qp_init_rd_atom = 16;
    device_attr->phys_port_cnt = 1;
    device_attr->max_pkeys = pkeys.size();
    return 0;
}

int ibv_query_port(ibv_context* context, uint8_t /*port_num*/, _compat_ibv_port_attr* port_attr) {
    auto& port = *reinterpret_cast<ibv_port_attr*>(port_attr);
    port.state = IBV_PORT_ACTIVE;
    port.link_layer = IBV_LINK_LAYER_INFINIBAND;
    port.lid = static_cast<std::uint16_t>(lid_of(context));
    port.max_mtu = port.active_mtu = static_cast<ibv_mtu>(setting("STAND_IN_MTU", IBV_MTU_4096));
    port.flags = setting("STAND_IN_NEEDS_GRH", 0) == 0 ? 0 : IBV_QPF_GRH_REQUIRED;
    port.pkey_tbl_len = pkeys.size();
    port.gid_tbl_len = 1;
    return 0;
}

int ibv_query_pkey(ibv_context* /*context*/, uint8_t /*port_num*/, int index, __be16* pkey) {
    *pkey = htobe16(pkeys.at(static_cast<std::size_t>(index)));
    return 0;
}

int ibv_query_gid(ibv_context* context, uint8_t /*port_num*/, int /*index*/, ibv_gid* gid) {
    gid->global = {htobe64(0xFE80ULL << 48), htobe64(0x0002C90300000000ULL + lid_of(context))};
    return 0;
}

ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{context, 0}; }

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, size_t length, int /*access*/) {
    return new ibv_mr{pd->context, pd, addr, length, 0, 1, 1};
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, size_t length, uint64_t /*iova*/, unsigned int access) {
    return ibv_reg_mr(pd, addr, length, static_cast<int>(access));
}

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
    return new ibv_comp_channel{context, eventfd(0, EFD_CLOEXEC), 0};
}

ibv_cq* ibv_create_cq(ibv_context* context, int /*cqe*/, void* /*cq_context*/, ibv_comp_channel* /*channel*/,
                      int /*comp_vector*/) {
    auto* cq = new CompletionQueue{};
    cq->context = context;
    return cq;
}

// Its number tells whose it is.
ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
    static std::atomic<unsigned> count;

    auto* qp = new QueuePair{};
    qp->context = pd->context;
    qp->send_cq = qp_init_attr->send_cq;
    qp->qp_type = qp_init_attr->qp_type;
    qp->qp_num = (lid_of(pd->context) << 12) + (count++ % 4096);
    return qp;
}

// As the kernel does, it takes only the attributes that belong to a step.
int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
    auto& pair = *static_cast<QueuePair*>(qp);
    if (attr->qp_state != qp->state + 1) return EINVAL;
    qp->state = attr->qp_state;

    if ((attr_mask & IBV_QP_PORT) != 0) pair.wanted.port_num = attr->port_num;
    if ((attr_mask & IBV_QP_PKEY_INDEX) != 0) pair.wanted.pkey_index = attr->pkey_index;
    if ((attr_mask & IBV_QP_ACCESS_FLAGS) != 0) pair.wanted.qp_access_flags = attr->qp_access_flags;
    if ((attr_mask & IBV_QP_PATH_MTU) != 0) pair.wanted.path_mtu = attr->path_mtu;
    if ((attr_mask & IBV_QP_DEST_QPN) != 0) pair.wanted.dest_qp_num = attr->dest_qp_num;
    if ((attr_mask & IBV_QP_AV) != 0) pair.wanted.ah_attr = attr->ah_attr;
    if (qp->state != IBV_QPS_RTR) return 0;

    const auto is_an_end = [&](const char* name) {
        return setting(name, 0) == lid_of(qp->context) || setting(name, 0) == pair.wanted.ah_attr.dlid;
    };
    pair.gbps = setting("STAND_IN_GBPS", 0) / (is_an_end("STAND_IN_SLOW_LID") ? 2.0 : 1.0);
    pair.is_cut_off = is_an_end("STAND_IN_DEAD_LID");
    log_path(*qp, pair.wanted);
    return 0;
}

int ibv_destroy_qp(ibv_qp* qp) {
    stand_in::use_real_time();
    delete static_cast<QueuePair*>(qp);
    return 0;
}

int ibv_destroy_cq(ibv_cq* cq) {
    delete static_cast<CompletionQueue*>(cq);
    return 0;
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
    close(channel->fd);
    delete channel;
    return 0;
}

int ibv_dereg_mr(ibv_mr* mr) {
    delete mr;
    return 0;
}

int ibv_dealloc_pd(ibv_pd* pd) {
    delete pd;
    return 0;
}

int ibv_close_device(ibv_context* context) {
    delete context;
    return 0;
}
}
// NOLINTEND(cppcoreguidelines-owning-memory)

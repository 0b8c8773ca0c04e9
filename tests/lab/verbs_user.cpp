// A verbs program for the tests in the RoCE guest. Usage: verbs_user hold QPS | identify | track
#include <unistd.h>

#include <iostream>
#include <thread>

#include "diag/verbs.hpp"
#include "host/port_choice.hpp"
#include "verbs/probe.hpp"

namespace {

// Everything lives until the process ends.
struct Objects {
    std::vector<char> memory = std::vector<char>(8192);
    ibv_context* context = ibv_open_device(*ibv_get_device_list(nullptr));
    ibv_pd* pd = ibv_alloc_pd(context);
    ibv_cq* cq = ibv_create_cq(context, 100, nullptr, nullptr, 0);

    ibv_mr* add_mr(ibv_pd* in, std::size_t length) { return (ibv_reg_mr)(in, memory.data(), length, 0); }
    ibv_qp* add_qp(ibv_pd* in, ibv_srq* srq = nullptr) const {
        ibv_qp_init_attr attributes{nullptr, cq, cq, srq, {1, 1, 1, 1, 0}, IBV_QPT_RC, 0};
        return ibv_create_qp(in, &attributes);
    }
};

void show(const char* label, const diag::Identity& identity) {
    std::cout << label << ' '
              << std::array{"found", "ambiguous", "not_found"}.at(static_cast<std::size_t>(identity.outcome));
    for (const std::uint32_t id : identity.ids) std::cout << ' ' << id;
    std::cout << '\n';
}

void hold(Objects& objects, int count) {
    ibv_srq_init_attr attributes{nullptr, {4, 1, 0}};
    ibv_srq* srq = ibv_create_srq(objects.pd, &attributes);
    objects.add_mr(objects.pd, 4096);
    for (int made = 0; made < count; ++made) objects.add_qp(objects.pd, made < 3 ? srq : nullptr);
}

void identify(Objects& objects) {
    ibv_pd* other_pd = ibv_alloc_pd(objects.context);
    const ibv_qp* qp = nullptr;
    std::thread([&] { qp = objects.add_qp(other_pd); }).join();
    const ibv_mr* twin = objects.add_mr(objects.pd, 4096);
    objects.add_mr(other_pd, 4096);
    show("qp", diag::identify(qp));
    show("cq", diag::identify(objects.cq));
    show("mr", diag::identify(twin));
    show("mr_with_qp", diag::identify(twin, {{qp}}));
    show("pd", diag::identify(other_pd));
    show("pd_with_qp", diag::identify(other_pd, {{qp}}));
}

// A chain of writes: unsignalled, signalled, failing, and flushed after the failure.
void track() {
    diag::Sysfs sysfs;
    const auto port = diag::choose_port(sysfs, {}, diag::Purpose::local).or_throw();
    const diag::Loopback pair(diag::choose_probe_target(sysfs, port, {}).or_throw());
    diag::SendTracker tracker(pair.sender()->send_cq);
    tracker.add(pair.sender(), diag::Loopback::depth);
    ibv_sge source{reinterpret_cast<std::uintptr_t>(&pair.buffers()), 8, pair.region().lkey};
    std::array<ibv_send_wr, 4> chain{};
    for (std::uint32_t at = 0; at < chain.size(); ++at) {
        ibv_recv_wr receive{};
        ibv_recv_wr* bad = nullptr;
        ibv_post_recv(pair.receiver(), &receive, &bad);
        ibv_send_wr& request = chain.at(at);
        request.wr_id = 10 + at;
        request.next = at + 1 < chain.size() ? &request + 1 : nullptr;
        request.sg_list = &source;
        request.num_sge = 1;
        request.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
        request.send_flags = at == 1 ? unsigned{IBV_SEND_SIGNALED} : 0;
        request.imm_data = 100 + at;
        request.wr.rdma = {source.addr + 64, at == 2 ? 0xBAD00 : pair.region().rkey};
    }
    ibv_send_wr* bad = nullptr;
    if (tracker.post_send(pair.sender(), chain.data(), &bad) != 0) return;
    alarm(20);
    for (ibv_wc completion{}; completion.wr_id != 13;) {
        if (tracker.poll(1, &completion) == 1)
            std::cout << completion.wr_id << ' ' << completion.imm_data
                      << (completion.status == IBV_WC_SUCCESS ? " ok\n" : " error\n");
    }
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv, argv + argc);
    if (words.at(1) == "track") {
        track();
        return 0;
    }
    Objects objects;
    words[1] == "hold" ? hold(objects, std::stoi(words.at(2))) : identify(objects);
    std::cout << "ready\n" << std::flush;
    pause();
}

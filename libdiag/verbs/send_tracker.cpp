#include <cerrno>
#include <unordered_map>
#include <utility>

#include "diag/verbs.hpp"

namespace diag {

struct SendTracker::State {
    struct Slot {
        std::uint64_t wr_id;
        std::uint32_t immediate;
        bool has_immediate;
    };

    // A request travels under its slot's address. That tells it from a receive even in an error completion, whose
    // opcode is undefined. A QP completes in order, so one completion also frees the unsignalled requests before it.
    struct Ring {
        std::vector<Slot> slots;
        std::size_t oldest = 0;
        std::size_t used = 0;

        Slot& at(std::size_t age) { return slots[(oldest + age) % slots.size()]; }
    };

    ibv_cq* cq;
    std::unordered_map<std::uint32_t, Ring> rings{};
};

SendTracker::SendTracker(ibv_cq* send_cq) : state_(std::make_unique<State>(State{send_cq})) {}
SendTracker::SendTracker(SendTracker&& other) noexcept = default;
SendTracker& SendTracker::operator=(SendTracker&& other) noexcept = default;
SendTracker::~SendTracker() = default;

void SendTracker::add(const ibv_qp* qp, std::uint32_t depth) {
    if (qp->send_cq != state_->cq) throw Exception("that QP's sends complete on another CQ");
    if (depth == 0) throw Exception("a send queue's depth must be at least 1");
    state_->rings[qp->qp_num] = {std::vector<State::Slot>(depth)};
}

void SendTracker::remove(const ibv_qp* qp) { state_->rings.erase(qp->qp_num); }

int SendTracker::post_send(ibv_qp* qp, ibv_send_wr* requests, ibv_send_wr** bad_request) {
    const auto found = state_->rings.find(qp->qp_num);
    if (found == state_->rings.end()) {
        *bad_request = requests;
        return EINVAL;
    }

    State::Ring& ring = found->second;
    ibv_send_wr* last = nullptr;
    ibv_send_wr* surplus = requests;
    for (std::size_t age = ring.used; surplus != nullptr && age < ring.slots.size(); ++age) {
        const bool has_immediate =
            surplus->opcode == IBV_WR_SEND_WITH_IMM || surplus->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
        ring.at(age) = {surplus->wr_id, surplus->imm_data, has_immediate};
        surplus->wr_id = reinterpret_cast<std::uintptr_t>(&ring.at(age));
        last = std::exchange(surplus, surplus->next);
    }

    int status = 0;
    ibv_send_wr* refused = nullptr;
    if (last != nullptr) {
        last->next = nullptr;
        status = ibv_post_send(qp, requests, &refused);
        last->next = surplus;
    }

    // A provider that fails without naming a request has queued them all, and then failed to ring its doorbell.
    bool queued = true;
    std::size_t age = ring.used;
    for (ibv_send_wr* request = requests; request != surplus; request = request->next) {
        request->wr_id = ring.at(age++).wr_id;
        queued = queued && (status == 0 || request != refused);
        ring.used += queued ? 1 : 0;
    }

    if (status == 0 && surplus == nullptr) return 0;
    *bad_request = status != 0 ? refused : surplus;
    return status != 0 ? status : ENOMEM;
}

int SendTracker::poll(int most, ibv_wc* completions) {
    const int count = ibv_poll_cq(state_->cq, most, completions);
    for (ibv_wc* completion = completions; completion < completions + std::max(count, 0); ++completion) {
        const auto found = state_->rings.find(completion->qp_num);
        if (found == state_->rings.end()) continue;
        State::Ring& ring = found->second;
        const std::uint64_t index =
            (completion->wr_id - reinterpret_cast<std::uintptr_t>(ring.slots.data())) / sizeof(State::Slot);
        if (index >= ring.slots.size()) continue;

        const State::Slot& slot = ring.slots[index];
        completion->wr_id = slot.wr_id;
        completion->wc_flags &= ~static_cast<unsigned>(IBV_WC_WITH_IMM);
        if (slot.has_immediate) {
            completion->wc_flags |= IBV_WC_WITH_IMM;
            completion->imm_data = slot.immediate;
        }
        const std::size_t age = (index + ring.slots.size() - ring.oldest) % ring.slots.size();
        if (age >= ring.used) continue;
        ring.oldest = (index + 1) % ring.slots.size();
        ring.used -= age + 1;
    }
    return count;
}

}  // namespace diag

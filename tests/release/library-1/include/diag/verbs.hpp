// libdiag's public helpers for programs that use libibverbs.
#pragma once

#include <infiniband/verbs.h>

#include <memory>

#include "ports.hpp"

namespace diag {
inline namespace v1 {

// Which of the objects that ibres lists is one that this process has made.
struct Identity {
    enum class Outcome : std::uint8_t { found, ambiguous, not_found };

    Outcome outcome = Outcome::not_found;
    std::string device;
    std::string type;                // qp, mr, pd or cq
    std::vector<std::uint32_t> ids;  // the kernel's: one if found, and all that fit if ambiguous
};

// Other objects of the caller's. They settle what an object's own attributes leave open: a QP tells which PD is its
// own, for example.
struct Relatives {
    std::vector<const ibv_qp*> qps{};
    std::vector<const ibv_mr*> mrs{};
};

// These only read the kernel's tables. They throw Exception if those cannot be read.
Identity identify(const ibv_qp* qp);
Identity identify(const ibv_mr* mr, const Relatives& relatives = {});
Identity identify(const ibv_pd* pd, const Relatives& relatives = {});
Identity identify(const ibv_cq* cq, const Relatives& relatives = {});

// Posts and polls so that a send completion carries its request's immediate data, on any provider. One tracker serves
// one CQ and one thread at a time. Receives are posted as usual, and their completions pass through unchanged.
class SendTracker {
public:
    explicit SendTracker(ibv_cq* send_cq);
    SendTracker(SendTracker&& other) noexcept;
    SendTracker& operator=(SendTracker&& other) noexcept;
    ~SendTracker();

    // `depth` is the QP's cap.max_send_wr. This is the only call that allocates. Call it again after resetting the QP.
    // Before that, and before remove, poll the QP's completions.
    void add(const ibv_qp* qp, std::uint32_t depth);
    void remove(const ibv_qp* qp);

    // As ibv_post_send. The requests are changed while it runs, and restored. It returns ENOMEM while `depth` requests
    // have no later completion polled, and EINVAL for a QP that was not added.
    int post_send(ibv_qp* qp, ibv_send_wr* requests, ibv_send_wr** bad_request);
    // As ibv_poll_cq.
    int poll(int most, ibv_wc* completions);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace v1
}  // namespace diag

// Asks a peer's kernel for a datagram service that nobody offers. Its refusal shows that RDMA works both ways.
// It needs no privileges and no program on the peer. Unlike a connection request, it cannot disturb a connection.
#pragma once

#include "verbs/probe_way.hpp"

namespace diag {

struct SidrResult {
    unsigned sent = 0;
    unsigned unresolved = 0;              // not sent, because the next hop's link address was not found
    std::vector<Duration> round_trips{};  // one for each answer
    std::optional<Error> error{};         // why this host could not ask
};

// One result for each way. Each request has `wait` for its answer.
std::vector<SidrResult> ask_kernels(const std::vector<ProbeWay>& ways, unsigned count, milliseconds wait, Pacer& pacer);

}  // namespace diag

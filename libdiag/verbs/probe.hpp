// Finds out what verbs really do on a port, by doing it.
#pragma once

#include "verbs/loopback.hpp"

namespace diag {

// What a work completion says about immediate data.
struct ImmediateSeen {
    bool flag = false;
    bool value = false;  // it is the one that was sent
};

struct OperationResult {
    enum class Outcome : std::uint8_t { working, unsupported, broken };

    std::string_view name;
    Outcome outcome = Outcome::broken;
    std::optional<Error> error{};
    double latency_us = 0;  // from posting to the sender's completion: the mean
    std::optional<ImmediateSeen> sender{}, receiver{}, wrapper{};
};

std::string_view name_of(OperationResult::Outcome outcome);

// The GID and the P_Key to use, or why verbs cannot work on this port.
Result<ProbeTarget> choose_probe_target(Sysfs& sysfs, const LocalPort& port, std::optional<std::uint16_t> gid_index,
                                        std::optional<std::uint16_t> pkey = {});

// What one operation showed. It holds no pointer, so it can come from another process.
struct Trial {
    bool connected, failed;
    Cause cause;
    std::array<char, 400> message, hint;
    double latency_us;
    ImmediateSeen sender, receiver, wrapper;
};

// A call into a driver may crash or never return, so the caller decides where each trial runs.
using TrialRunner = std::function<Result<Trial>(const std::function<Trial()>&)>;
Result<std::vector<OperationResult>> probe_verbs(const ProbeTarget& target, const TrialRunner& run);

}  // namespace diag

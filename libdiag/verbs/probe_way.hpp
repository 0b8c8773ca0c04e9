// What every probe between hosts shares: its two ends, and the pace.
#pragma once

#include <poll.h>

#include <span>
#include <thread>

#include "host/gid_table.hpp"
#include "host/network.hpp"

namespace diag {

// A local port that probes or answers, with the settings that a job would have there.
struct Rail {
    LocalPort port{};
    std::uint8_t number = 0;       // its place among the host's rails
    std::vector<GidEntry> gids{};  // those of RoCE v2, the job's first
    bool has_named_gid = false;    // a variable names the job's
    std::uint8_t traffic_class = 0, service_level = 0;
    std::uint16_t pkey_index = 0;
    std::optional<LldpNeighbour> neighbour{};

    [[nodiscard]] bool is_roce() const { return port.technology == Technology::roce; }
    [[nodiscard]] bool is_active() const { return port.state >= PortState::active; }
};

struct ProbeWay {
    IpAddress from{};
    std::string netdev{};
    IpAddress to{};
    std::uint8_t traffic_class = 0;
};

// One for a whole run, so that its limit holds for all kinds of packet together. Time left unused is not saved up.
class Pacer {
public:
    explicit Pacer(std::uint64_t per_second) : gap_(Duration(seconds(1)) / static_cast<Duration::rep>(per_second)) {}

    [[nodiscard]] Instant next() const { return next_; }
    // Waits for the turn of one packet.
    void take() {
        std::this_thread::sleep_until(next_);
        next_ = std::max(next_ + gap_, Clock::now());
    }

private:
    Duration gap_;
    Instant next_ = Clock::now();
};

// poll(2), finer than a millisecond. False if nothing is ready.
inline bool poll_until(std::span<pollfd> watched, Instant until) {
    const auto left = std::max<std::chrono::nanoseconds>(until - Clock::now(), {}).count();
    const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
    return ppoll(watched.data(), watched.size(), &timeout, nullptr) > 0;
}

}  // namespace diag

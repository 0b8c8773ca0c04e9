// Lets a tool that runs until it is interrupted finish its step and its output first.
#pragma once

#include <csignal>

#include "core/clock.hpp"

namespace diag::cli {

// Blocks SIGINT and SIGTERM for the rest of the process's life.
class StopSignals {
public:
    StopSignals() {
        sigemptyset(&signals_);
        sigaddset(&signals_, SIGINT);
        sigaddset(&signals_, SIGTERM);
        sigprocmask(SIG_BLOCK, &signals_, nullptr);
    }

    // False if one has come, now or earlier.
    bool wait_until(Instant when) {
        while (!stopped_) {
            const auto left = std::max<std::chrono::nanoseconds>(when - Clock::now(), {}).count();
            const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
            stopped_ = sigtimedwait(&signals_, nullptr, &timeout) > 0;
            if (!stopped_ && errno == EAGAIN) return true;
        }
        return false;
    }

    bool stopped() { return !wait_until(Clock::now()); }

private:
    sigset_t signals_{};
    bool stopped_ = false;
};

}  // namespace diag::cli

// Lets a tool that runs until it is interrupted finish its step and its output first.
#pragma once

#include <csignal>
#include <utility>

#include "core/clock.hpp"

namespace diag::cli {

// Blocks SIGINT and SIGTERM for the rest of the process's life.
class StopSignals {
public:
    // With `takes_hangup`, SIGHUP too, which only ends a wait.
    explicit StopSignals(bool takes_hangup = false) {
        sigemptyset(&signals_);
        if (takes_hangup) sigaddset(&signals_, SIGHUP);
        sigaddset(&signals_, SIGINT);
        sigaddset(&signals_, SIGTERM);
        sigprocmask(SIG_BLOCK, &signals_, nullptr);
    }

    // False if one has come, now or earlier.
    bool wait_until(Instant when) {
        while (!stopped_) {
            const auto left = std::max<std::chrono::nanoseconds>(when - Clock::now(), {}).count();
            const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
            const int signal = sigtimedwait(&signals_, nullptr, &timeout);
            has_hangup_ = has_hangup_ || signal == SIGHUP;
            stopped_ = signal > 0 && signal != SIGHUP;
            if (signal == SIGHUP || (signal < 0 && errno == EAGAIN)) return true;
        }
        return false;
    }

    bool stopped() { return !wait_until(Clock::now()); }
    bool take_hangup() { return std::exchange(has_hangup_, false); }

private:
    sigset_t signals_{};
    bool stopped_ = false;
    bool has_hangup_ = false;
};

}  // namespace diag::cli

// Answers the page's questions about the history, on a thread and a connection of its own, so that no sample waits for
// one.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "core/clock.hpp"
#include "core/time_text.hpp"

namespace diag::cli {

class HistoryPlots {
public:
    HistoryPlots() = default;
    HistoryPlots(const HistoryPlots&) = delete;
    HistoryPlots& operator=(const HistoryPlots&) = delete;
    ~HistoryPlots();

    struct Source {
        std::string path{};  // empty if there is no history that can be read meanwhile
        WallTime since{};
        milliseconds interval{};
    };
    // After each sample, which outdates all answers.
    void set_source(Source source);

    // JSON with the last answer for this list of ports, if any, and whether a newer one is on its way. It never waits.
    std::string answer(std::string_view ports);

private:
    struct Answer {
        std::string members;
        std::uint64_t sample = 0;
    };

    void work();

    std::mutex mutex_;
    std::condition_variable wake_;
    Source source_;
    std::uint64_t sample_ = 0;
    std::deque<std::string> waiting_;  // the first is being worked on
    std::map<std::string, Answer, std::less<>> answers_;
    bool is_ending_ = false;
    std::thread thread_;  // started by the first question
};

}  // namespace diag::cli

// Which of a log's failures came first, and in what time its cause must lie.
#pragma once

#include "model/fabric_past.hpp"
#include "model/job_log.hpp"

namespace diag::why {

struct Timing {
    std::optional<WallTime> since{}, until{};
    std::optional<ZoneOffset> zone{};
    WallTime now = wall_now();
};

struct Window {
    enum class Source : std::uint8_t { log, given, file, none };

    Source source = Source::none;
    TimeSpan span{};             // what a history must cover to clear the network
    TimeSpan searched{};         // a little more, for clocks that differ
    bool rests_on_zone = false;  // it comes from a time in the log that has none
};

struct TimedEvent {
    const LogEvent* event;
    std::optional<WallTime> time;
    std::size_t rank = 0;  // in the order of all events
};

struct FirstFailure {
    ZoneOffset zone{};
    std::vector<TimedEvent> events{};  // all of them, in order
    std::optional<TimedEvent> first{};
    Window window{};

    // The failed transfers that may have the same cause as the first.
    [[nodiscard]] std::vector<TimedEvent> transfers() const;
    // What adapters have reported about themselves in that time.
    [[nodiscard]] std::vector<TimedEvent> witnesses() const;
    // A line that explains it without the network. `silent_peers` are the hosts that the failed transfers waited for.
    [[nodiscard]] std::optional<TimedEvent> cause(const std::set<std::string>& silent_peers) const;
};

// `zone` is for the times that have none.
FirstFailure find_first_failure(const JobLog& log, const Timing& timing, ZoneOffset zone);

// The one that was given, or else this machine's.
ZoneOffset assumed_zone(const JobLog& log, const Timing& timing);

}  // namespace diag::why

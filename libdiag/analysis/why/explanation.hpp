// Why a job died, from its log and from what is known of the fabric at that time.
#pragma once

#include "analysis/why/suspects.hpp"

namespace diag::why {

enum class NetworkState : std::uint8_t {
    faulty,
    healthy,       // a history covers that time and those links, and shows nothing
    not_involved,  // the log itself names another cause
    unknown,
};
std::string_view name_of(NetworkState state);

struct NamedEnd {
    std::string host{}, device{}, address{};
    std::vector<Guid> adapters{};  // that it may be
};

struct NamedPair {
    TimedEvent line;
    NamedEnd from, to;
};

// It points into the log.
struct Explanation {
    JobVerdict verdict = JobVerdict::unknown;
    NetworkState network = NetworkState::unknown;
    Symptom cause = Symptom::none;  // if it is no part
    std::string summary{};
    std::vector<Suspect> suspects{};

    std::optional<TimedEvent> first{};
    std::optional<TimedEvent> cause_line{};
    std::vector<NamedPair> pairs{};  // those whose transfers failed, earliest first
    std::string shared{};            // what they all have in common, if anything
    Window window{};
    ZoneOffset zone{};

    std::size_t link_ends = 0, watched_ends = 0;  // on the routes in question
    std::vector<Suspect> bystanders{};            // trouble on those routes that explains too little
    std::vector<Hint> gaps{};                     // what was not looked at, or was assumed
};

// The time of which `explain` wants to know the fabric. None if the log has no failure that the fabric could explain.
std::optional<TimeSpan> time_of_interest(const JobLog& log, const Timing& timing);

Explanation explain(const JobLog& log, const FabricPast& past, const Timing& timing);

}  // namespace diag::why

#include "analysis/why/explanation.hpp"

#include <fmt/format.h>

#include "analysis/why/inquiry.hpp"
#include "core/text.hpp"

namespace diag::why {
namespace {

using std::chrono::hours;
using std::chrono::minutes;

// The zones that are in use, the nearest to UTC first.
std::vector<ZoneOffset> all_zones() {
    std::vector<ZoneOffset> zones{minutes(-210), minutes(210), minutes(270), minutes(330),
                                  minutes(345),  minutes(570), minutes(630)};
    for (int hour = -11; hour <= 14; ++hour) zones.emplace_back(hours(hour));

    std::ranges::stable_sort(zones, {}, [](ZoneOffset zone) { return std::chrono::abs(zone); });
    return zones;
}

// A file was last written at about the time of its last line, unless it has been copied since.
bool fits_the_file(const JobLog& log, const FirstFailure& failure, ZoneOffset zone) {
    const LogFile& file = log.files.at(failure.first->event->file);
    return file.written && file.last_time && !file.last_time->has_zone &&
           std::chrono::abs(*file.written - file.last_time->in(zone)) <= minutes(5);
}

bool is_zone_in_doubt(const JobLog& log, const FirstFailure& failure, const Timing& timing) {
    return failure.window.rests_on_zone && !timing.zone && !fits_the_file(log, failure, failure.zone);
}

bool is_seen_by_the_history(const Explanation& explanation) {
    return !explanation.suspects.empty() && explanation.suspects[0].when && explanation.suspects[0].lines.empty();
}

bool has_samples_in(const FabricPast& past, const TimeSpan& time) {
    return std::ranges::any_of(
        past.ports, [&](const auto& entry) { return entry.second.sampled && entry.second.sampled->overlaps(time); });
}

bool has_incidents_in(const FabricPast& past, const TimeSpan& time) {
    return std::ranges::any_of(past.ports, [&](const auto& entry) {
        return std::ranges::any_of(entry.second.incidents,
                                   [&](const Incident& each) { return each.span.overlaps(time); });
    });
}

// Another zone may reveal a fault. It is only a guess, so it never clears the network.
Explanation with_other_zones(Explanation assumed, const JobLog& log, const FabricPast& past, const Timing& timing,
                             const FirstFailure& failure) {
    std::vector<Explanation> others;
    for (const ZoneOffset zone : all_zones()) {
        const auto shift = failure.zone - zone;
        const TimeSpan time{failure.window.searched.from + shift, failure.window.searched.until + shift};
        if (zone == failure.zone || !has_incidents_in(past, time)) continue;

        Explanation other = inquire(log, past, find_first_failure(log, timing, zone));
        if (is_seen_by_the_history(other)) others.push_back(std::move(other));
    }

    // Containers keep UTC.
    const bool is_only_one = others.size() == 1 && !has_samples_in(past, failure.window.searched);
    for (Explanation& other : others) {
        if (!is_only_one && other.zone != ZoneOffset(0) && !fits_the_file(log, failure, other.zone)) continue;

        other.gaps.emplace_back("The log's times have no zone. They were taken to be at UTC" + zone_text(other.zone) +
                                    ", because only then do they fit the history",
                                Advice::name_zone);
        return std::move(other);
    }

    const auto outage = std::ranges::find_if(
        others, [](const Explanation& each) { return each.suspects[0].strength == Suspect::Strength::outage; });
    if (outage == others.end()) {
        assumed.gaps.emplace_back("The log's times have no zone, and were taken to be this machine's",
                                  Advice::name_zone);
        return assumed;
    }

    assumed.gaps.emplace_back("The log's times have no zone. If they are at UTC" + zone_text(outage->zone) +
                                  ", an outage on these routes fits them",
                              Advice::name_zone);
    if (assumed.network == NetworkState::healthy) assumed.network = NetworkState::unknown;
    return assumed;
}

void note_assumed_time(Explanation& explanation) {
    const Window& window = explanation.window;
    if (window.source == Window::Source::log || explanation.network == NetworkState::not_involved) return;

    const std::string span = to_local_string(window.span.from) + " to " + to_local_string(window.span.until);
    const bool is_given = window.source == Window::Source::given;
    const char* origin = is_given                                ? "the time that you gave"
                         : window.source == Window::Source::file ? "the file's time"
                                                                 : "the last hour";
    explanation.gaps.emplace_back(fmt::format("The first failure's line has no time, so {} was used: {}", origin, span),
                                  is_given ? Advice::none : Advice::name_time);
}

}  // namespace

std::string_view name_of(NetworkState state) {
    return std::array<std::string_view, 4>{"faulty", "healthy", "not_involved", "unknown"}.at(
        static_cast<std::size_t>(state));
}

std::optional<TimeSpan> time_of_interest(const JobLog& log, const Timing& timing) {
    const FirstFailure failure = find_first_failure(log, timing, assumed_zone(log, timing));
    if (!failure.first || failure.first->event->role() == SymptomRole::cause) return std::nullopt;

    // The hours before tell chronic errors from new ones, and the first sample after it may come late.
    const hours margin(is_zone_in_doubt(log, failure, timing) ? 26 : 6);
    return TimeSpan{failure.window.searched.from - margin, failure.window.searched.until + margin};
}

Explanation explain(const JobLog& log, const FabricPast& past, const Timing& timing) {
    const FirstFailure failure = find_first_failure(log, timing, assumed_zone(log, timing));
    if (!failure.first)
        return {.summary = timing.since || timing.until ? "no line of that time tells of a failure that is known"
                                                        : "no line tells of a failure that is known"};

    Explanation explanation = inquire(log, past, failure);
    const bool is_open = explanation.network == NetworkState::healthy || explanation.network == NetworkState::unknown;
    if (is_open && past.has_history && !is_seen_by_the_history(explanation) && is_zone_in_doubt(log, failure, timing))
        explanation = with_other_zones(std::move(explanation), log, past, timing, failure);

    note_assumed_time(explanation);
    if (log.lines_left_out > 0)
        explanation.gaps.emplace_back(counted(log.lines_left_out, "later line") +
                                      " of further pairs, past the limit of what is kept");
    return explanation;
}

}  // namespace diag::why

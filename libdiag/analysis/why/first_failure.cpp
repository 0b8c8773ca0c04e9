#include "analysis/why/first_failure.hpp"

namespace diag::why {
namespace {

using std::chrono::minutes;
using Role = SymptomRole;

constexpr minutes one_burst{2};
constexpr minutes longest_agony{15};  // from a process's own error until the others notice
constexpr std::uint64_t lines_of_agony = 5000;

// An adapter tries eight times, each for 4.096 microseconds times a power of two. NCCL's default is the longest.
milliseconds retry_time(const JobLog& log) {
    const unsigned exponent = std::clamp(log.ack_timeout.value_or(0), 20U, 26U);
    return std::chrono::ceil<seconds>(std::chrono::nanoseconds(std::int64_t{8} * 4096 << exponent));
}

// A line without a time stays behind the last one of its file that has one.
std::vector<TimedEvent> in_order(const JobLog& log, ZoneOffset zone) {
    std::vector<std::pair<WallTime, TimedEvent>> sorted;
    for (const LogEvent& event : log.events)
        sorted.push_back({{}, {&event, event.time ? std::optional(event.time->in(zone)) : std::nullopt}});
    std::ranges::sort(sorted, {}, [](const auto& each) { return each.second.event->order; });

    std::vector<WallTime> latest(log.files.size(), WallTime::min());
    for (auto& [time, each] : sorted) time = latest[each.event->file] = each.time.value_or(latest[each.event->file]);
    std::ranges::stable_sort(sorted, {}, [](const auto& each) { return each.first; });

    std::vector<TimedEvent> events;
    for (const auto& [time, each] : sorted) events.push_back({each.event, each.time, events.size()});
    return events;
}

std::optional<TimedEvent> first_where(const std::vector<TimedEvent>& events, const auto& is_wanted) {
    const auto found = std::ranges::find_if(events, is_wanted);
    return found == events.end() ? std::nullopt : std::optional(*found);
}

bool is_of_the_job(const TimedEvent& each, Role role) { return each.event->role() == role && !each.event->from_kernel; }

bool is_shortly_before(const TimedEvent& one, const TimedEvent& other) {
    if (one.rank >= other.rank) return false;
    if (one.time && other.time) return *other.time - *one.time <= longest_agony + other.event->waited;

    const LogEvent& earlier = *one.event;
    return earlier.file == other.event->file && other.event->line - earlier.line <= lines_of_agony;
}

// Without a failed transfer, the job's own first word on a cause counts.
std::optional<TimedEvent> first_of_the_job(const std::vector<TimedEvent>& events) {
    const auto consequence =
        first_where(events, [](const TimedEvent& each) { return is_of_the_job(each, Role::consequence); });
    const auto watchdog =
        first_where(events, [](const TimedEvent& each) { return each.event->symptom == Symptom::watchdog; });

    // A job survives some errors, and whatever follows a watchdog's abort is no cause.
    const auto may_have_ended_it = [&](const TimedEvent& each) {
        const TimedEvent* end = watchdog ? &*watchdog : consequence ? &*consequence : nullptr;
        if (end == nullptr || !each.time || !end->time)
            return !watchdog || each.rank < watchdog->rank || each.event->file != watchdog->event->file;
        return is_shortly_before(each, *end) ||
               (!watchdog && each.rank > end->rank && *each.time - *end->time <= one_burst);
    };
    const auto first_with = [&](Role role, bool may_be_weak) {
        return first_where(events, [&](const TimedEvent& each) {
            const bool is_weak =
                each.event->symptom == Symptom::refused_request || each.event->symptom == Symptom::program_error;
            return is_of_the_job(each, role) && may_have_ended_it(each) && (may_be_weak || !is_weak);
        });
    };

    // A peer refuses requests because of its own error, and a program turns any error into an exception.
    const auto cause = first_with(Role::cause, false);
    const auto witness = first_with(Role::witness, false);
    if (witness && (!cause || is_shortly_before(*witness, *cause))) return witness;
    if (cause) return cause;

    const auto weak_cause = first_with(Role::cause, true);
    return weak_cause                                                    ? weak_cause
           : watchdog && consequence->event->symptom == Symptom::aborted ? watchdog
                                                                         : consequence;
}

// The kernel's log goes back to the boot, so its latest trouble is the one in question.
std::optional<TimedEvent> first_of_the_kernel(const std::vector<TimedEvent>& events) {
    const auto is_trouble = [](const TimedEvent& each) { return each.event->role() != Role::condition; };
    const auto last = std::find_if(events.rbegin(), events.rend(), is_trouble);
    if (last == events.rend()) return events.empty() ? std::nullopt : std::optional(events.back());

    return first_where(events, [&](const TimedEvent& each) {
        return is_trouble(each) && (!each.time || !last->time || *last->time - *each.time <= one_burst);
    });
}

Window window_of(const FirstFailure& failure, const JobLog& log, const Timing& timing) {
    constexpr seconds clock_ahead{30};
    constexpr seconds clock_behind{5};
    constexpr std::chrono::hours without_times{1};

    const LogEvent& event = *failure.first->event;
    const milliseconds before = retry_time(log) + event.waited;
    if (const auto time = failure.first->time)
        return {Window::Source::log,
                {*time - before, *time},
                {*time - before - clock_ahead, *time + clock_behind},
                !event.time->has_zone};

    // It came before the next line of its file that has a time.
    const auto later = first_where(failure.events, [&](const TimedEvent& each) {
        return each.time && each.event->file == event.file && each.event->order > event.order;
    });
    const auto written = log.files.at(event.file).written;
    const bool is_given = timing.since || timing.until;

    WallTime until = timing.until.value_or(std::min(written.value_or(timing.now), timing.now));
    if (later && !is_given) until = *later->time;
    if (timing.since && *timing.since > until) until = timing.now;
    const TimeSpan span{timing.since.value_or(until - without_times - event.waited), until};

    const auto source = is_given           ? Window::Source::given
                        : written || later ? Window::Source::file
                                           : Window::Source::none;
    const TimeSpan searched = is_given ? span : TimeSpan{span.from - clock_ahead, span.until + clock_behind};
    return {source, span, searched, later && !is_given && !later->event->time->has_zone};
}

}  // namespace

std::vector<TimedEvent> FirstFailure::transfers() const {
    const auto is_of_the_burst = [&](const TimedEvent& each) {
        return each.event->role() == Role::transfer &&
               (!each.time || !first->time ||
                *each.time - *first->time <= one_burst + (window.span.until - window.span.from));
    };

    std::vector<TimedEvent> found;
    std::ranges::copy_if(events, std::back_inserter(found), is_of_the_burst);
    return found;
}

std::vector<TimedEvent> FirstFailure::witnesses() const {
    const auto is_in_time = [&](const TimedEvent& each) {
        if (each.event->role() != Role::witness) return false;
        if (!each.time) return true;

        // A dead adapter or host is noticed by polling.
        const Symptom symptom = each.event->symptom;
        const bool is_polled = symptom == Symptom::adapter_fault || symptom == Symptom::node_failure;
        const bool is_of_the_burst = first->event->role() == Role::witness;
        const minutes later = is_polled ? minutes(6) : is_of_the_burst ? one_burst : minutes(0);
        return TimeSpan{window.searched.from, window.searched.until + later}.contains(*each.time);
    };

    std::vector<TimedEvent> found;
    std::ranges::copy_if(events, std::back_inserter(found), is_in_time);
    return found;
}

std::optional<TimedEvent> FirstFailure::cause(const std::set<std::string>& silent_peers) const {
    if (first->event->role() == Role::cause || first->event->role() == Role::condition) return first;

    return first_where(events, [&](const TimedEvent& each) {
        const LogEvent& event = *each.event;
        if (event.role() != Role::cause) return false;

        const bool has_times = each.time && first->time;
        if (silent_peers.contains(event.own.host))
            return !has_times || is_shortly_before(each, *first) ||
                   (each.rank > first->rank && *each.time - *first->time <= one_burst);

        // The trouble of a host that was not waited for ends the transfers only by ending the whole job.
        const bool is_of_a_stranger =
            event.from_kernel || (event.symptom == Symptom::program_error && !event.own.host.empty());
        return (!is_of_a_stranger || (has_times && first->event->role() == Role::consequence)) &&
               is_shortly_before(each, *first);
    });
}

FirstFailure find_first_failure(const JobLog& log, const Timing& timing, ZoneOffset zone) {
    FirstFailure failure{zone, in_order(log, zone)};

    failure.first =
        first_where(failure.events, [](const TimedEvent& each) { return each.event->role() == Role::transfer; });
    if (!failure.first) failure.first = first_of_the_job(failure.events);
    if (!failure.first) failure.first = first_of_the_kernel(failure.events);

    if (failure.first) failure.window = window_of(failure, log, timing);
    return failure;
}

ZoneOffset assumed_zone(const JobLog& log, const Timing& timing) {
    const auto timed = std::ranges::find_if(log.events, [](const LogEvent& each) { return each.time.has_value(); });
    return timing.zone.value_or(local_zone_at(timed == log.events.end() ? timing.now : timed->time->clock));
}

}  // namespace diag::why

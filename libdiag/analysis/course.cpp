#include "analysis/course.hpp"

namespace diag {
namespace {

constexpr std::size_t most_steps = 120;

std::vector<WallTime> even_times(std::span<const Timeline> timelines) {
    WallTime from = WallTime::max();
    WallTime to = WallTime::min();
    std::size_t steps = 0;
    for (const Timeline& each : timelines) {
        for (const Timeline::Step& step : each.steps) {
            from = std::min(from, step.from);
            to = std::max(to, step.to);
        }
        steps = std::max(steps, std::min(each.steps.size(), most_steps));
    }

    std::vector<WallTime> times;
    for (std::size_t at = 0; from < to && at <= steps; ++at)
        times.push_back(from + std::chrono::round<milliseconds>(
                                   (to - from) * (static_cast<double>(at) / static_cast<double>(steps))));
    return times;
}

// The step that ends at or after this time.
std::size_t step_at(const std::vector<WallTime>& times, WallTime time) {
    return static_cast<std::size_t>(std::lower_bound(times.begin() + 1, times.end() - 1, time) - times.begin()) - 1;
}

// The port's mean over the part of each step for which it is known.
void add_means(Course::Figures& sums, const std::vector<WallTime>& times, const Timeline& timeline,
               std::optional<double> Timeline::Step::* figure, double scale) {
    std::vector<std::pair<double, double>> weighted(sums.size());
    for (const Timeline::Step& step : timeline.steps) {
        for (std::size_t at = step_at(times, step.from); step.*figure && at <= step_at(times, step.to); ++at) {
            const milliseconds shared = std::min(step.to, times[at + 1]) - std::max(step.from, times[at]);
            const auto weight = static_cast<double>(std::max(shared, {}).count());
            weighted[at].first += weight * *(step.*figure);
            weighted[at].second += weight;
        }
    }

    for (std::size_t at = 0; at < sums.size(); ++at) {
        const auto [sum, weight] = weighted[at];
        if (weight > 0) sums[at] = sums[at].value_or(0) + (scale * sum / weight);
    }
}

// Cables are read seldom, so a reading stands until the next.
void add_light(Course& course, const Timeline& timeline) {
    for (std::size_t at = 0; at < timeline.light.size(); ++at) {
        const std::size_t first = step_at(course.times, timeline.light[at].time);
        const std::size_t end =
            at + 1 < timeline.light.size() ? step_at(course.times, timeline.light[at + 1].time) : course.light.size();

        const double dbm = dbm_of(timeline.light[at].receive_mw);
        for (std::size_t step = first; step < std::max(end, first + 1); ++step)
            course.light[step] = std::min(course.light[step].value_or(dbm), dbm);
    }
}

}  // namespace

Course course_of(std::span<const Timeline> timelines) {
    Course course{even_times(timelines)};
    if (course.times.empty()) return course;

    course.sent = course.received = course.wait = course.errors = course.light =
        Course::Figures(course.times.size() - 1);
    for (const Timeline& each : timelines) {
        add_means(course.sent, course.times, each, &Timeline::Step::transmit, 8);
        add_means(course.received, course.times, each, &Timeline::Step::receive, 8);
        add_means(course.wait, course.times, each, &Timeline::Step::wait, 1);
        add_light(course, each);

        for (const auto& [time, amount] : each.errors) {
            std::optional<double>& sum = course.errors[step_at(course.times, time)];
            sum = sum.value_or(0) + static_cast<double>(amount);
        }
    }

    for (std::size_t at = 0; at < course.errors.size(); ++at) {
        if (course.sent[at] && !course.errors[at]) course.errors[at] = 0;
    }
    return course;
}

}  // namespace diag

#include "workflows/history_import.hpp"

#include "analysis/congestion.hpp"
#include "workflows/snapshot_builder.hpp"

namespace diag {
namespace {

// At most 300 steps, each the mean of those that it stands for.
std::vector<Timeline::Step> steps_of(const std::vector<Traffic>& series) {
    std::vector<Timeline::Step> steps;
    const std::size_t stride = (series.size() / 300) + 1;
    for (std::size_t at = 0; at < series.size(); at += stride) {
        const auto part = std::span(series).subspan(at, std::min(stride, series.size() - at));
        const auto mean = [&](std::optional<std::uint64_t> Traffic::* amount,
                              bool Traffic::* exact) -> std::optional<double> {
            double sum = 0;
            double span = 0;
            for (const Traffic& step : part) {
                if (!(step.*amount) || !(step.*exact)) continue;
                sum += static_cast<double>(*(step.*amount));
                span += step.seconds;
            }
            return span > 0 ? std::optional(sum / span) : std::nullopt;
        };
        steps.push_back({part.front().from, part.back().to, mean(&Traffic::transmit_bytes, &Traffic::traffic_exact),
                         mean(&Traffic::receive_bytes, &Traffic::traffic_exact),
                         mean(&Traffic::wait_ticks, &Traffic::wait_exact)});
    }
    return steps;
}

// What a history saw at each port, for each cable that the port has had.
class PastActivity {
public:
    explicit PastActivity(milliseconds span) : span_(std::chrono::duration<double>(span).count()) {}

    Activity& at(const PortAtTime& port) {
        const Activity fresh{.port = {port.id, port.facts}, .seconds = span_, .from_history = true};
        return all.try_emplace({port.id, port.facts.peer()}, fresh).first->second;
    }

    std::map<std::pair<PortId, PortId>, Activity> all;

private:
    double span_;
};

using Cabling = std::map<PortId, PortId>;

void add_errors(PastActivity& past, History& history) {
    for (const auto kind : {History::Kind::errors, History::Kind::flow_control}) {
        for (const ErrorGrowth& growth : history.errors(kind).or_throw()) {
            if (const auto counter = find_counter(growth.counter)) {
                past.at(growth.port).growth.at(static_cast<std::size_t>(*counter)) = Growth{growth.amount};
            } else if (growth.amount != 0) {
                past.at(growth.port).driver_growth.push_back({growth.counter, growth.amount});
            }
        }
    }
}

// Counts the links that went down and came back, and returns the fabric's ports that were away at the last sample.
std::vector<Vanished> add_outages(PastActivity& past, History& history, const Cabling& now) {
    std::map<PortId, Vanished> away;
    std::set<PortId> down;
    for (const HistoryEvent& event : history.events().or_throw()) {
        const PortId& id = event.port.id;
        if (event.kind == "down") down.insert(id);
        if (event.kind == "down" || event.kind == "silent") away.insert({id, {id, event.port.facts, event.time}});
        if (event.kind != "up" && event.kind != "answering") continue;

        if (down.erase(id) != 0 && away.at(id).facts.peer() == event.port.facts.peer())
            ++past.at(event.port).times_down;
        away.erase(id);
    }

    std::vector<Vanished> vanished;
    for (const auto& [id, port] : away) {
        const bool is_back = port.facts.peer_guid && down.contains(id) && now.contains(id);
        if (is_back) ++past.at({id, port.facts}).times_down;
        if (!id.is_local()) vanished.push_back(port);
    }
    return vanished;
}

// A quiet port is left out if it was also read just now: that reading stands for it.
void add_traffic(PastActivity& past, const std::vector<Traffic>& all, const Cabling& now) {
    for (const Traffic& traffic : all) {
        const bool is_quiet = traffic.wait_ticks.value_or(0) == 0 && traffic.share_of_link_rate() < full_share &&
                              !past.all.contains({traffic.port.id, traffic.port.facts.peer()});
        if ((is_quiet && !now.empty()) || traffic.seconds <= 0) continue;

        Activity& activity = past.at(traffic.port);
        activity.seconds = traffic.seconds;
        activity.growth[static_cast<std::size_t>(Counter::xmit_wait)] = Growth{traffic.wait_ticks.value_or(0)};
        if (traffic.transmit_bytes)
            activity.growth[static_cast<std::size_t>(Counter::xmit_data)] = Growth{*traffic.transmit_bytes};
    }
}

// For each port that has a link now, or else for each of the history's. A history may know a port as a local one or
// from the fabric, and either end of a cable will do.
std::vector<double> seconds_by_port(const Snapshot& snapshot, const std::vector<Traffic>& all) {
    std::vector<double> spans;
    std::map<PortId, double> known;
    for (const Traffic& traffic : all) {
        known[traffic.port.id] = traffic.seconds;
        if (const Guid guid = traffic.port.facts.guid)
            known.try_emplace({.guid = guid, .number = traffic.port.id.number}, traffic.seconds);
        if (snapshot.activity.empty()) spans.push_back(traffic.seconds);
    }

    for (const Activity& each : snapshot.activity) {
        const PortSample& port = each.port;
        if (port.up && !each.from_history)
            spans.push_back(std::max({known[port.id], known[{.guid = port.facts.guid, .number = port.id.number}],
                                      known[port.facts.peer()]}));
    }
    return spans;
}

HistoryCoverage coverage_of(std::vector<double> spans, milliseconds asked) {
    HistoryCoverage coverage{.asked_seconds = std::chrono::duration<double>(asked).count(), .ports = spans.size()};
    if (spans.empty()) return coverage;

    std::ranges::sort(spans);
    coverage.covered_seconds = std::min(spans[spans.size() / 2], coverage.asked_seconds);
    coverage.short_ports =
        static_cast<std::uint64_t>(std::ranges::lower_bound(spans, coverage.asked_seconds / 2) - spans.begin());
    return coverage;
}

}  // namespace

Result<void> add_history(Snapshot& snapshot, History& history, milliseconds span) {
    return capture([&] {
        Cabling now;
        for (const Activity& each : snapshot.activity) now[each.port.id] = each.port.facts.peer();

        PastActivity past(span);
        add_errors(past, history);
        note_vanished(snapshot, add_outages(past, history, now));

        const std::vector<Traffic> traffic = history.traffic().or_throw();
        add_traffic(past, traffic, now);
        snapshot.history = coverage_of(seconds_by_port(snapshot, traffic), span);

        const bool only_this_host = std::ranges::none_of(snapshot.fabrics, &FabricSnapshot::whole);
        for (auto& [ends, activity] : past.all) {
            const auto cable = now.find(ends.first);
            if (cable == now.end() ? !only_this_host : cable->second == ends.second)
                snapshot.activity.push_back(std::move(activity));
        }
    });
}

Result<void> add_timelines(Snapshot& snapshot, History& history, const std::vector<PortId>& ports) {
    constexpr std::size_t most_timelines = 40;
    return capture([&] {
        auto light = history.weakest_light({ports.begin(), ports.end()}).or_throw();
        for (const PortId& id : ports) {
            if (snapshot.timelines.size() == most_timelines) return;
            const std::vector<Traffic> series = history.series(id).or_throw();
            if (series.empty()) continue;
            Timeline timeline{id, steps_of(series)};
            for (const auto& [time, amount] : history.error_series(id).or_throw())
                timeline.errors.push_back({time, amount});
            for (const auto& [time, dbm] : light[id]) timeline.light.push_back({time, std::pow(10, dbm / 10)});
            snapshot.timelines.push_back(std::move(timeline));
        }
    });
}

}  // namespace diag

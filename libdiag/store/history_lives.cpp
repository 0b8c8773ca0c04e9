// What each port of a history was and what happened to it, with the times between which it did.
#include "store/history_file.hpp"
#include "store/route_tables.hpp"

namespace diag {

// Thinning removes the runs in which nothing happened, but the IDs still tell how many there were.
WallTime HistoryFile::time_of_sample_before(std::int64_t run, std::int64_t port, Statement& has_sample) const {
    constexpr std::ptrdiff_t most_runs_back = 1000;

    const auto seen = std::ranges::lower_bound(runs_, run, {}, &Run::id);
    for (auto later = seen;; --later) {
        const std::optional<Run> earlier = later == runs_.begin() ? run_before_ : std::optional(*(later - 1));
        if (!earlier) return later->time;

        const std::int64_t steps = std::max<std::int64_t>(later->id - earlier->id, 1);
        if (steps > 1) return later->time - (later->time - earlier->time) / steps;
        if (later == runs_.begin() || seen - later == most_runs_back ||
            has_sample.with(sample_id(earlier->id, port)).next())
            return earlier->time;
    }
}

void HistoryFile::add_incidents(std::map<PortId, PortLife>& lives) {
    using Kind = Incident::Kind;
    Statement has_sample = database_.prepare("SELECT 1 FROM sample WHERE id = ?");

    for (Statement rows = events_in_window("kind NOT IN ('found', 'level', 'unstuck', 'replaced')"); rows.next();) {
        const std::int64_t run = rows.integer(0);
        const auto port = ports_.find(rows.integer(1));
        if (port == ports_.end() || !lives.contains(port->second.id)) continue;

        std::vector<Incident>& incidents = lives.at(port->second.id).incidents;
        const std::string kind = rows.text(3);
        const WallTime time = time_of(run, WallTime(milliseconds(rows.integer(4))));
        const auto add = [&](Kind what, const std::string& counter = "", std::uint64_t amount = 0) {
            const WallTime before = std::min(time, time_of_sample_before(run, port->first, has_sample));
            incidents.push_back({.kind = what, .span = {before, time}, .counter = counter, .amount = amount});
        };

        if (kind == "down" || kind == "silent") {
            add(kind == "down" ? Kind::down : Kind::silent);
        } else if (kind == "up" || kind == "answering") {
            for (Incident& incident : incidents) incident.ended = std::min(incident.ended, time);
        } else if (const std::string& counter = counter_names_[rows.integer(2)];
                   const auto what = incident_kind_of(counter)) {
            if (kind == "reset" || kind == "saturated") add(Kind::reset);
            if (rows.integer(5) > 0) add(*what, counter, rows.as<std::uint64_t>(5));
        }
    }
}

Result<void> HistoryFile::add_lives(std::map<PortId, PortLife>& lives) {
    return capture([&] {
        if (runs_.empty()) return;

        const Run& first = run_before_ ? *run_before_ : runs_.front();
        for (const auto& [row, port] : ports_) {
            if (port.last_run < first.id || port.first_run > runs_.back().id) continue;

            PortLife& life = lives[port.id];
            life.id = port.id;
            for (const Link& link : port.links) life.facts.emplace_back(link.time, link.facts);
            std::ranges::stable_sort(life.facts, {}, [](const auto& each) { return each.first; });

            const std::span<const Run> own = runs_of(port);
            const TimeSpan sampled{port.first_run <= first.id || own.empty() ? first.time : own.front().time,
                                   own.empty() ? first.time : own.back().time};
            const TimeSpan known = life.sampled.value_or(sampled);
            life.sampled = {std::min(known.from, sampled.from), std::max(known.until, sampled.until)};
        }
        add_incidents(lives);

        for (const ErrorGrowth& growth : errors(Trouble::errors).or_throw()) {
            const auto kind = incident_kind_of(growth.counter);
            const auto life = lives.find(growth.port.id);
            if (growth.saturated && life != lives.end() &&
                (kind == Incident::Kind::errors || kind == Incident::Kind::flap))
                life->second.has_stuck_counter = true;
        }
        database_.check_unchanged();
    });
}

Result<std::vector<UnicastTable>> HistoryFile::tables_of(Guid node_guid, TimeSpan time) {
    return reading([&] {
        if (database_.version() < 3 || runs_.empty()) return std::vector<UnicastTable>();

        // A table may have changed at any time since the run before the one that read it.
        const auto after = std::ranges::find_if(runs_, [&](const Run& run) { return run.time > time.from; });
        const auto last = std::ranges::find_if(runs_, [&](const Run& run) { return run.time >= time.until; });
        const std::int64_t first = after == runs_.begin() ? run_before_.value_or(runs_.front()).id : (after - 1)->id;
        return read_route_tables(database_, node_guid, first, last == runs_.end() ? INT64_MAX : last->id);
    });
}

Result<std::string> HistoryFile::serial_at(const PortId& wanted, WallTime time) {
    return reading([&] {
        const auto port = std::ranges::find_if(ports_, [&](const auto& entry) { return entry.second.id == wanted; });
        if (database_.version() < 2 || port == ports_.end()) return std::string();

        Statement latest = database_.prepare(
            "SELECT serial FROM gauge WHERE port = ? AND time_ms <= ? AND serial NOT NULL ORDER BY run DESC LIMIT 1");
        return latest.with(port->first, time.time_since_epoch().count()).next() ? latest.text(0) : std::string();
    });
}

}  // namespace diag

// A history's errors and events.
#include <fmt/format.h>

#include "core/text.hpp"
#include "model/growth.hpp"
#include "store/history_file.hpp"
#include "store/schema.hpp"

namespace diag {
namespace {

enum Column : std::uint8_t { run_column, port_column, counter_column, kind_column, time_column, amount_column };

WallTime stored_time(const Statement& row) { return WallTime(milliseconds(row.integer(time_column))); }

}  // namespace

Statement HistoryFile::events_in_window(const char* kinds) {
    std::vector<std::string> corrected;
    for (const auto& [run, time] : corrected_) {
        if (in_window(time)) corrected.push_back(std::to_string(run));
    }

    Statement rows = database_.prepare(
        fmt::format(
            "SELECT * FROM event WHERE run BETWEEN ? AND ? AND (time_ms BETWEEN ? AND ? OR run IN ({})) AND ({})"
            " ORDER BY run, port",
            join(corrected, ","), kinds)
            .c_str());
    rows.with(runs_.empty() ? 0 : runs_.front().id, runs_.empty() ? 0 : runs_.back().id,
              filter_.since.time_since_epoch().count(), filter_.until.time_since_epoch().count());
    return rows;
}

bool HistoryFile::counts_errors(std::int64_t counter) {
    if (std::cmp_less(counter, counter_count)) return spec_of(static_cast<Counter>(counter)).counts_errors();
    // The growth of a name that no table has is there only if an earlier release took it for errors.
    return counts_trouble(counter_names_[counter]) || find_driver_counter(counter_names_[counter]) == nullptr;
}

Result<ErrorSeries> HistoryFile::error_series(const PortId& wanted) {
    return reading([&] {
        std::map<WallTime, std::uint64_t> sums;
        for (const auto& [row, port] : ports_) {
            if (port.id != wanted) continue;
            for (Statement rows = events_in_window(fmt::format("port = {} AND amount > 0 AND counter >= 0 AND kind IN "
                                                               "('grew', 'cleared', 'reset', 'saturated')",
                                                               row)
                                                       .c_str());
                 rows.next();) {
                if (counts_errors(rows.integer(counter_column)))
                    sums[time_of(rows.integer(run_column), stored_time(rows))] += rows.as<std::uint64_t>(amount_column);
            }
        }
        return ErrorSeries(sums.begin(), sums.end());
    });
}

Result<std::vector<ErrorGrowth>> HistoryFile::errors(Trouble wanted) {
    if (runs_.empty()) return std::vector<ErrorGrowth>();
    return reading([&] {
        // By cable too: errors from before a swap belong to the old one.
        std::map<std::tuple<std::int64_t, std::int64_t, Guid, PortNumber>, ErrorGrowth> found;
        const auto entry_for = [&](std::int64_t row, std::int64_t counter, std::int64_t run) -> ErrorGrowth* {
            const auto port = ports_.find(row);
            const bool is_wanted =
                wanted == Trouble::errors ? counts_errors(counter) : counts_flow_control(counter_names_[counter]);
            if (port == ports_.end() || !port->second.matters_at(run) || !is_wanted) return nullptr;
            const PortFacts& facts = port->second.link_at(run).facts;
            const auto [entry, is_new] = found.try_emplace({row, counter, facts.peer_guid, facts.peer_port});
            if (is_new) entry->second = {{port->second.id, facts}, counter_names_[counter]};
            return &entry->second;
        };

        for (Statement rows = events_in_window("kind IN ('grew', 'cleared', 'reset', 'saturated')"); rows.next();) {
            ErrorGrowth* entry =
                entry_for(rows.integer(port_column), rows.integer(counter_column), rows.integer(run_column));
            if (entry == nullptr) continue;
            const std::string kind = rows.text(kind_column);
            entry->reset |= kind == "reset";
            entry->saturated |= kind == "saturated";
            if (rows.integer(amount_column) == 0) continue;
            entry->amount += rows.as<std::uint64_t>(amount_column);
            entry->last = time_of(rows.integer(run_column), stored_time(rows));
            if (!entry->first) entry->first = entry->last;
        }

        // Also report counters that were already saturated before the window.
        Statement stuck = database_.prepare(
            "SELECT port, counter FROM event WHERE kind IN ('saturated', 'unstuck') AND run < ? GROUP BY port, counter"
            " HAVING max((kind = 'saturated') * run) > max((kind = 'unstuck') * run)");
        for (stuck.with(runs_.front().id); stuck.next();) {
            if (ErrorGrowth* entry = entry_for(stuck.integer(0), stuck.integer(1), runs_.front().id))
                entry->saturated = true;
        }

        std::vector<ErrorGrowth> errors;
        for (auto& [key, entry] : found) {
            if (entry.amount != 0 || entry.saturated) errors.push_back(std::move(entry));
        }
        std::ranges::stable_sort(errors, std::greater(),
                                 [](const ErrorGrowth& entry) { return std::pair(entry.saturated, entry.amount); });
        return errors;
    });
}

void HistoryFile::add_link_changes(std::vector<std::pair<std::int64_t, HistoryEvent>>& events) const {
    for (const auto& [row, port] : ports_) {
        PortFacts known = port.links.front().facts;  // the latest of each that was not unknown
        for (const Link& link : port.links) {
            const PortFacts& now = link.facts;
            const auto note = [&, &id = port.id](const char* kind, bool changed) {
                if (changed && in_window(link.time))
                    events.push_back({link.run, {link.time, {id, now}, kind, {}, {}, known}});
            };
            note("recabled",
                 now.peer_guid && known.peer_guid &&
                     std::pair(now.peer_guid, now.peer_port) != std::pair(known.peer_guid, known.peer_port));
            note("lid", now.lid.value != 0 && known.lid.value != 0 && now.lid != known.lid);
            note("rate", now.rate_gbps != 0 && known.rate_gbps != 0 && now.rate_gbps != known.rate_gbps);

            if (now.peer_guid)
                std::tie(known.peer_guid, known.peer_port, known.peer_name) =
                    std::tie(now.peer_guid, now.peer_port, now.peer_name);
            if (now.lid.value != 0) known.lid = now.lid;
            if (now.rate_gbps != 0) known.rate_gbps = now.rate_gbps;
        }
    }
}

Result<std::vector<HistoryEvent>> HistoryFile::events() {
    return reading([&] {
        std::vector<std::pair<std::int64_t, HistoryEvent>> found;
        std::map<std::tuple<std::int64_t, std::int64_t, std::string>, std::size_t>
            merged;  // one event for all counters
        const std::string kinds =
            fmt::format("kind NOT IN ('grew', 'found', 'level', 'unstuck') OR (kind = 'grew' AND counter = {})",
                        static_cast<int>(Counter::link_downed));

        for (Statement rows = events_in_window(kinds.c_str()); rows.next();) {
            const auto port = ports_.find(rows.integer(port_column));
            if (port == ports_.end() || !port->second.matters_at(rows.integer(run_column))) continue;
            const std::int64_t run = rows.integer(run_column);
            const std::string kind = rows.text(kind_column);

            const auto [slot, is_new] = merged.try_emplace({run, port->first, kind}, found.size());
            if (is_new)
                found.push_back({run,
                                 {time_of(rows.integer(run_column), stored_time(rows)),
                                  {port->second.id, port->second.link_at(run).facts},
                                  kind}});

            HistoryEvent& event = found[slot->second].second;
            if (kind == "grew") {
                event.kind = "flap";
                event.count = rows.as<std::uint64_t>(amount_column);
            } else if (rows.integer(counter_column) >= 0) {
                event.counters.push_back(counter_names_[rows.integer(counter_column)]);
            }
        }

        add_link_changes(found);
        // By run, which is the true order even if the clock was set back.
        std::ranges::stable_sort(
            found, {}, [](const auto& entry) { return std::pair(entry.first, entry.second.kind == "cleared"); });

        std::vector<HistoryEvent> events;
        events.reserve(found.size());
        for (auto& [run, event] : found) events.push_back(std::move(event));
        return events;
    });
}

}  // namespace diag

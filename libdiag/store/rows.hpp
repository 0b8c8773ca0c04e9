// What both the writer and the readers of a history take from its rows.
#pragma once

#include "model/sample.hpp"
#include "store/database.hpp"
#include "store/schema.hpp"

namespace diag {

// From the link table's columns node_type to peer_panel, which start at `first`.
inline PortFacts facts_in(const Statement& row, int first) {
    const auto panel = [&](int column) {
        return row.integer(column) > 0 && row.integer(column) <= static_cast<int>(last_of(Panel{}))
                   ? row.as<Panel>(column)
                   : Panel::unknown;
    };
    return {parse_node_type(row.text(first)),
            row.guid(first + 1),
            row.guid(first + 2),
            row.text(first + 3),
            {row.as<std::uint16_t>(first + 4)},
            row.real(first + 5),
            row.guid(first + 6),
            row.as<PortNumber>(first + 7),
            row.text(first + 8),
            panel(first + 9),
            panel(first + 10)};
}

struct StoredRun {
    std::int64_t id;
    WallTime time;
    std::int64_t clock_ms;
    std::int64_t sure_ms;  // the same, without the time for which only the wall clock vouches
};

inline std::vector<StoredRun> read_runs(Database& database) {
    std::vector<StoredRun> runs;
    std::int64_t unconfirmed_ms = 0;
    Statement rows = database.prepare(
        "SELECT id, run.time_ms, clock_ms, amount FROM run LEFT JOIN event"
        " ON event.run = id AND port = 0 AND counter = -1 AND kind = ? ORDER BY id");
    for (rows.with(std::string_view(restart_event)); rows.next();) {
        unconfirmed_ms += rows.integer(3);
        runs.push_back({rows.integer(0), WallTime(milliseconds(rows.integer(1))), rows.integer(2),
                        rows.integer(2) - unconfirmed_ms});
    }
    return runs;
}

}  // namespace diag

#include "store/thinning.hpp"

#include <fmt/format.h>

#include <vector>

#include "store/rows.hpp"
#include "store/schema.hpp"

namespace diag {
namespace {

constexpr std::int64_t rows_per_transaction = 200'000;

class Thinning {
public:
    Thinning(Database& database, Instant deadline)
        : database_(database), deadline_(deadline), runs_(read_runs(database)) {
        Statement now = database.prepare("SELECT time_ms, clock_ms, thinned_once, thinned_twice FROM progress");
        now.next();
        time_ms_ = now.integer(0);
        clock_ms_ = now.integer(1);
        thinned_ = {now.integer(2), now.integer(3)};
    }

    // Drops the samples below `rank`, except the last one of a port that has gone.
    void thin(int rank, milliseconds age) {
        Statement samples = database_.prepare(
            "DELETE FROM sample WHERE id BETWEEN ?1 << 20 AND (?1 << 20) + 1048575 AND rank < ?2"
            " AND id & 1048575 NOT IN (SELECT id FROM port WHERE last_run = ?1)");
        Statement run = database_.prepare(
            "DELETE FROM run WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM event WHERE run = ?1)"
            " AND NOT EXISTS (SELECT 1 FROM gauge WHERE run = ?1)"
            " AND NOT EXISTS (SELECT 1 FROM sample WHERE id BETWEEN ?1 << 20 AND (?1 << 20) + 1048575)");

        // Of the cables' readings, the first of each day stays.
        Statement gauges = database_.prepare(
            "DELETE FROM gauge WHERE run = ?1 AND time_ms / 86400000 ="
            " (SELECT time_ms / 86400000 FROM gauge WHERE run < ?1 ORDER BY run DESC LIMIT 1)");
        Statement mark = database_.prepare(rank == 1 ? "UPDATE progress SET thinned_once = ?"
                                                     : "UPDATE progress SET thinned_twice = ?");

        in_batches(runs_older_than(age, thinned_.at(rank == 1 ? 0 : 1)), [&](std::int64_t id) {
            if (rank == 2) gauges.with(id).run();
            samples.with(id, rank).run();
            const std::int64_t dropped = database_.changes();
            run.with(id).run();
            mark.with(id).run();
            return dropped;
        });
    }

    void end_at(milliseconds age) {
        Statement samples = database_.prepare("DELETE FROM sample WHERE id < (? + 1) << 20");
        Statement run = database_.prepare("DELETE FROM run WHERE id = ?");
        const std::vector<std::int64_t> expired = runs_older_than(age, 0);
        in_batches(expired, [&](std::int64_t id) {
            samples.with(id).run();
            const std::int64_t dropped = database_.changes();
            run.with(id).run();
            return dropped;
        });
        database_.transact([&] {
            if (!expired.empty()) drop_old_facts();
            drop_ports_unseen_for(age);
        });
    }

private:
    // Old by both clocks, so that neither a step forward nor one back costs any history. The time for which the host
    // was off does not count: a wrong clock after a restart looks the same.
    std::vector<std::int64_t> runs_older_than(milliseconds age, std::int64_t after) {
        std::vector<std::int64_t> runs;
        std::size_t old = 0;
        for (const StoredRun& run : runs_) {
            if (run.sure_ms >= runs_.back().sure_ms - age.count()) break;
            if (run.id <= after) continue;
            runs.push_back(run.id);
            if (run.time.time_since_epoch().count() < time_ms_ - age.count()) old = runs.size();
        }
        runs.resize(old);
        return runs;
    }

    void in_batches(const std::vector<std::int64_t>& runs, const auto& drop) {
        for (auto next = runs.begin(); next != runs.end() && Clock::now() < deadline_;) {
            database_.transact([&] {
                for (std::int64_t rows = 0; next != runs.end() && rows < rows_per_transaction;)
                    rows += 1 + drop(*next++);
            });
        }
    }

    // What still holds stays: a port's latest link, and the start of a saturation that has not ended.
    void drop_old_facts() {
        database_.execute(R"sql(
            DELETE FROM gauge WHERE run < (SELECT min(id) FROM run);
            DELETE FROM change WHERE run < (SELECT min(id) FROM run);
            DELETE FROM rerouting WHERE run < (SELECT min(id) FROM run);
            DELETE FROM event WHERE run < (SELECT min(id) FROM run) AND (kind != 'saturated' OR EXISTS (
                SELECT 1 FROM event AS later WHERE later.kind IN ('saturated', 'unstuck') AND later.kind = 'unstuck'
                AND later.port = event.port AND later.counter = event.counter
                AND later.run BETWEEN event.run AND (SELECT min(id) FROM run) - 1));
            DELETE FROM link WHERE EXISTS (SELECT 1 FROM link AS later
                WHERE later.port = link.port AND later.run > link.run AND later.run < (SELECT min(id) FROM run)))sql");
    }

    void drop_ports_unseen_for(milliseconds age) {
        const std::string gone = fmt::format(
            "(SELECT id FROM port WHERE seen_clock_ms < min({}, coalesce((SELECT clock_ms FROM run ORDER BY id LIMIT "
            "1), {})))",
            clock_ms_ - age.count(), clock_ms_);
        if (!database_.prepare(("SELECT 1 FROM " + gone).c_str()).next()) return;
        database_.execute(fmt::format(
            "DELETE FROM gauge WHERE port IN {0}; DELETE FROM module WHERE port IN {0};"
            "DELETE FROM event WHERE port IN {0}; DELETE FROM link WHERE port IN {0}; DELETE FROM port WHERE id IN {0}",
            gone));
    }

    Database& database_;
    Instant deadline_;
    std::vector<StoredRun> runs_;
    std::int64_t time_ms_;
    std::int64_t clock_ms_;
    std::array<std::int64_t, 2> thinned_{};
};

}  // namespace

void thin_history(Database& database, milliseconds thin_after, milliseconds retain, Instant deadline) {
    Thinning thinning(database, deadline);
    thinning.end_at(retain);
    thinning.thin(1, thin_after);
    thinning.thin(2, 7 * thin_after);
}

}  // namespace diag

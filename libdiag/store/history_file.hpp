// Questions to one file of a history. It may be written meanwhile: one HistoryFile sees one state of it.
#pragma once

#include <map>

#include "analysis/possible_routes.hpp"
#include "model/change.hpp"
#include "model/fabric_past.hpp"
#include "store/history_records.hpp"
#include "store/rows.hpp"

namespace diag {

// The ports that a filter means. They are looked for in all files first, since a cable's ends may be in two.
struct PortChoice {
    std::set<std::string> hosts{};    // in lower case
    std::set<std::string> matched{};  // among those and the filter's nodes
    std::set<PortId> ports{};
    std::set<Guid> adapters{};  // that those are of
};

// History explains the questions.
class HistoryFile {
public:
    // Throws ThrownError.
    HistoryFile(Database database, HistoryFilter filter);

    void add_named_ports(PortChoice& choice) const;
    void add_cabling(PastCabling& cabling);
    [[nodiscard]] std::vector<std::string> node_names() const;
    [[nodiscard]] std::set<std::string> fabric_names() const;
    // The times of each port's first and last run in the window.
    [[nodiscard]] std::map<PortId, std::pair<WallTime, WallTime>> spans() const;

    void keep(const PortChoice& choice);
    void keep_fabrics_with(const std::function<bool(const PortId&)>& is_known);
    void leave_out(const std::set<PortId>& ports);

    [[nodiscard]] std::size_t run_count() const { return runs_.size(); }
    [[nodiscard]] milliseconds duration() const;
    [[nodiscard]] std::vector<PortAtTime> ports() const;
    Result<unsigned> samples_of_a_port();

    Result<std::vector<Traffic>> traffic();
    Result<std::vector<Traffic>> series(const PortId& wanted);
    Result<ErrorSeries> error_series(const PortId& wanted);
    Result<std::vector<ErrorGrowth>> errors(Trouble wanted);
    Result<CableTrends> cable_trends();
    Result<LightSeries> weakest_light(const std::set<PortId>& wanted);
    Result<std::vector<HistoryEvent>> events();
    Result<std::vector<Change>> changes(ChangesOf which);
    Result<void> add_lives(std::map<PortId, PortLife>& lives);
    Result<std::vector<UnicastTable>> tables_of(Guid node_guid, TimeSpan time);
    Result<std::string> serial_at(const PortId& wanted, WallTime time);

private:
    using Run = StoredRun;
    struct Link {
        std::int64_t run;
        WallTime time;
        PortFacts facts;
    };
    struct StoredPort {
        PortId id;
        std::int64_t first_run, last_run;
        std::int64_t fabric;
        std::vector<Link> links;
        std::set<Guid> only_toward{};  // if it is chosen for facing these adapters

        [[nodiscard]] const Link& link_at(std::int64_t run) const;
        [[nodiscard]] bool matters_at(std::int64_t run) const {
            return only_toward.empty() || only_toward.contains(link_at(run).facts.peer_guid);
        }
    };
    struct Row;

    void load_runs();
    void load_ports();
    void each_gauge(
        const std::function<void(std::int64_t port, std::int64_t run, WallTime time, const Statement& row)>& visit);
    // Like `capture`, but it also fails if the file was written meanwhile without locks.
    template <class Body>
    auto reading(const Body& body) {
        return capture([&] {
            auto result = body();
            database_.check_unchanged();
            return result;
        });
    }
    [[nodiscard]] WallTime time_of(std::int64_t run, WallTime stored) const;
    static std::optional<Row> read_row(Statement& query, const Run& run, std::int64_t port);
    static Traffic between(const StoredPort& port, const Row& first, const Row& last);
    [[nodiscard]] std::span<const Run> runs_of(const StoredPort& port) const;
    [[nodiscard]] bool in_window(WallTime time) const { return time >= filter_.since && time <= filter_.until; }
    [[nodiscard]] bool counts_errors(std::int64_t counter);
    [[nodiscard]] std::string fabric_of(std::int64_t fabric) const;
    void add_port_changes(std::vector<Change>& changes);
    void add_subnet_changes(std::vector<Change>& changes);
    WallTime time_of_sample_before(std::int64_t run, std::int64_t port, Statement& has_sample) const;
    void add_incidents(std::map<PortId, PortLife>& lives);
    Statement events_in_window(const char* kinds);
    void add_link_changes(std::vector<std::pair<std::int64_t, HistoryEvent>>& events) const;

    Database database_;
    std::shared_ptr<void> transaction_;
    HistoryFilter filter_;
    std::vector<Run> runs_;
    std::optional<Run> run_before_;
    std::map<std::int64_t, WallTime> corrected_;  // runs that were dated in the future
    std::map<std::int64_t, StoredPort> ports_;
    std::map<std::int64_t, std::string> counter_names_, fabric_names_;
};

}  // namespace diag

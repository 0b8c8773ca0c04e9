// Questions to a history. It may be written meanwhile: one History sees one state of it.
#pragma once

#include <map>

#include "model/sample.hpp"
#include "store/database.hpp"
#include "store/gauges.hpp"
#include "store/rows.hpp"

namespace diag {

struct HistoryFilter {
    WallTime since = WallTime::min();
    WallTime until = WallTime::max();
    std::vector<std::string> nodes{};  // names, host names, patterns, GUIDs or devices; none is all
    std::optional<PortNumber> port{};
    std::vector<std::string> hosts{};  // like `nodes`, but plain names, of which there may be thousands
    bool facing = true;                // a host stands for the switch ports that face it too
    WallTime now = wall_now();
};

// A port, with the name and the cable that it had at the time in question.
struct PortAtTime {
    PortId id;
    PortFacts facts;
};

// What a port carried between two of its samples.
struct Traffic {
    PortAtTime port;  // its rate is 0 if that changed meanwhile
    WallTime from{}, to{};
    double seconds = 0;
    std::optional<std::uint64_t> transmit_bytes{}, receive_bytes{}, transmit_packets{}, receive_packets{}, wait_ticks{};
    bool traffic_exact = true;  // if not, a counter was reset or saturated, and these are lower bounds
    bool wait_exact = true;

    [[nodiscard]] std::optional<double> per_second(std::optional<std::uint64_t> amount) const;
    // Of the busier direction, from 0 to 1.
    [[nodiscard]] std::optional<double> share_of_link_rate() const;
};

struct ErrorGrowth {
    PortAtTime port;
    std::string counter;
    std::uint64_t amount = 0;
    bool saturated = false;  // for some of the time, so `amount` is a lower bound
    bool reset = false;      // likewise
    std::optional<WallTime> first{}, last{};
};

struct HistoryEvent {
    WallTime time;
    PortAtTime port;
    std::string kind;  // flap, reset, saturated, cleared, silent, answering, down, up, recabled, lid or rate
    std::vector<std::string> counters{};
    std::optional<std::uint64_t> count{};  // of flaps
    std::optional<PortFacts> before{};     // for the last three kinds
};

// A figure of a cable that is getting worse, on the straight line that fits it best.
struct CableTrend {
    PortAtTime port;
    std::string serial{};
    std::string figure{};            // receive_dbm, transmit_dbm or raw_ber
    std::optional<unsigned> lane{};  // from 1
    double first = 0, last = 0;
    double db_per_day = 0;  // for a bit error rate, ten for each tenfold
    std::optional<double> limit{};
    std::optional<WallTime> crossing{};
};

class History {
public:
    // It is an error if the filter matches no port.
    static Result<History> open(const std::string& path, const HistoryFilter& filter);

    [[nodiscard]] std::size_t run_count() const { return runs_.size(); }
    [[nodiscard]] std::vector<PortAtTime> ports() const;
    // The most samples that one of the ports has, up to the two that show growth.
    Result<unsigned> samples_of_a_port();

    Result<std::vector<Traffic>> traffic();                     // one for each port that has two samples
    Result<std::vector<Traffic>> series(const PortId& wanted);  // one for each pair of its samples
    Result<std::vector<std::pair<WallTime, std::uint64_t>>> error_series(const PortId& wanted);  // new errors by sample
    enum class Kind : std::uint8_t { errors, flow_control };
    Result<std::vector<ErrorGrowth>> errors(Kind wanted = Kind::errors);  // worst first
    struct CableTrends {
        std::size_t judged = 0;               // the ports that have enough readings
        std::vector<CableTrend> worsening{};  // one for each port, the soonest at its limit first
    };
    Result<CableTrends> cable_trends();
    Result<std::map<PortId, std::vector<std::pair<WallTime, double>>>> weakest_light(
        const std::set<PortId>& wanted);         // received, in dBm
    Result<std::vector<HistoryEvent>> events();  // in order of time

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
        std::vector<Link> links;
        std::set<Guid> only_toward{};  // if it is chosen for facing these adapters

        [[nodiscard]] const Link& link_at(std::int64_t run) const;
        [[nodiscard]] bool matters_at(std::int64_t run) const {
            return only_toward.empty() || only_toward.contains(link_at(run).facts.peer_guid);
        }
    };
    struct Row;

    History(Database database, HistoryFilter filter);
    void load_runs();
    void load_ports();
    void choose_ports();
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
    Statement events_in_window(const char* kinds);
    void add_link_changes(std::vector<std::pair<std::int64_t, HistoryEvent>>& events) const;

    Database database_;
    HistoryFilter filter_;
    std::vector<Run> runs_;
    std::optional<Run> run_before_;
    std::map<std::int64_t, WallTime> corrected_;  // runs that were dated in the future
    std::map<std::int64_t, StoredPort> ports_;
    std::map<std::int64_t, std::string> counter_names_;
};

}  // namespace diag

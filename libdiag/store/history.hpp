// Questions to a history, which may be several files: one for each shard or each host.
#pragma once

#include "store/history_file.hpp"

namespace diag {

class History {
public:
    // It is an error if the filter matches no port. A port that several files have for one time counts once.
    static Result<History> open(const std::vector<std::string>& paths, const HistoryFilter& filter);
    static Result<History> open(const std::string& path, const HistoryFilter& filter) {
        return open(std::vector{path}, filter);
    }
    static Result<History> of(const Database& database, const HistoryFilter& filter);

    // Leaves out each fabric of which no port is known.
    void keep_fabrics_with(const std::function<bool(const PortId&)>& is_known);

    [[nodiscard]] std::size_t run_count() const;
    [[nodiscard]] milliseconds duration() const;  // from the first run to the last
    [[nodiscard]] std::size_t fabric_count() const;
    [[nodiscard]] std::vector<PortAtTime> ports() const;
    // The most samples that one of the ports has, up to the two that show growth.
    Result<unsigned> samples_of_a_port();

    Result<std::vector<Traffic>> traffic();                     // one for each port that has two samples
    Result<std::vector<Traffic>> series(const PortId& wanted);  // one for each pair of its samples
    Result<ErrorSeries> error_series(const PortId& wanted);
    Result<std::vector<ErrorGrowth>> errors(Trouble wanted = Trouble::errors);  // worst first
    Result<CableTrends> cable_trends();
    Result<LightSeries> weakest_light(const std::set<PortId>& wanted);
    Result<std::vector<HistoryEvent>> events();                             // in order of time
    Result<std::vector<Change>> changes(ChangesOf which = ChangesOf::all);  // likewise

    // The cables of the time in question, added to those that the caller knows.
    Result<PastCabling> cabling(PastCabling known = {});

    Result<std::map<PortId, PortLife>> lives();
    // Each table that a switch may have had in that time, which must lie within the filter's.
    Result<std::vector<UnicastTable>> tables_of(Guid node_guid, TimeSpan time);
    // Of the module that was in a port. Empty if it was never read.
    Result<std::string> serial_at(const PortId& wanted, WallTime time);

private:
    History(std::vector<HistoryFile> files, const HistoryFilter& filter);

    void choose_ports(const HistoryFilter& filter);
    void count_each_port_once();

    std::vector<HistoryFile> files_;
};

}  // namespace diag

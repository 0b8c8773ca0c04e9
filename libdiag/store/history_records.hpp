// What can be asked of a history, and what it answers.
#pragma once

#include "model/sample.hpp"

namespace diag {

struct HistoryFilter {
    WallTime since = WallTime::min();
    WallTime until = WallTime::max();
    std::vector<std::string> nodes{};  // names, host names, patterns, GUIDs or devices; none is all
    std::string port{};                // a number in decimal, or a label on a front panel
    std::vector<std::string> hosts{};  // like `nodes`, but plain names, of which there may be thousands
    bool facing = true;                // a host stands for the switch ports that face it too
    WallTime now = wall_now();
    bool with_routes = false;  // and `hosts` for every link that their routes could have used
    std::string fabric{};      // only the ports of the fabric of this name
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

// The soonest at its limit first.
bool is_sooner(const CableTrend& one, const CableTrend& other);

struct CableTrends {
    std::size_t judged = 0;               // the ports that have enough readings
    std::vector<CableTrend> worsening{};  // one for each port, in that order
};

// Those of a subnet are its managers, routes, firmware and disabled ports. They are quick to read.
enum class ChangesOf : std::uint8_t { all, subnet };

enum class Trouble : std::uint8_t { errors, flow_control };

using ErrorSeries = std::vector<std::pair<WallTime, std::uint64_t>>;             // new errors by sample
using LightSeries = std::map<PortId, std::vector<std::pair<WallTime, double>>>;  // received on the weakest lane, in dBm

}  // namespace diag

// Live figures for each port, and their recent past.
#pragma once

#include <deque>

#include "workflows/snapshot_builder.hpp"

namespace diag {

enum class Figure : std::uint8_t {
    transmit,
    receive,
    transmit_packets,
    receive_packets,
    share,
    wait,
    errors,
    retransmissions,
    notifications,
    drops,
    paused,
    pausing
};
inline constexpr std::size_t figure_count = 12;

// Its name in JSON.
std::string_view name_of(Figure figure);

struct PortFigures {
    PortSample port;
    std::array<std::optional<double>, figure_count> now{};  // per second, but for the share and the errors
    std::map<std::string, std::uint64_t> new_errors{};      // by counter, since the monitor started
    std::deque<std::array<float, 4>> past{};                // of `remembered`; NaN if unknown

    // Traffic is in packets where the driver counts no bytes.
    [[nodiscard]] bool counts_bytes() const { return port.counters[Counter::xmit_data].has_value(); }
    [[nodiscard]] std::optional<double> operator[](Figure figure) const {
        return now.at(static_cast<std::size_t>(figure));
    }
    [[nodiscard]] std::array<Figure, 4> remembered() const;
};

class Monitor {
public:
    static constexpr std::size_t past_length = 60;

    void add(Sample sample);
    [[nodiscard]] const std::map<PortId, PortFigures>& ports() const { return ports_; }
    [[nodiscard]] const Sample& last() const { return last_; }

private:
    SnapshotBuilder builder_;
    Sample last_;
    std::map<PortId, PortFigures> ports_;
};

}  // namespace diag

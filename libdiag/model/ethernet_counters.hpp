// The Ethernet counters of mlx5, bnxt_en, ice, ionic and hns3 under common names, which docs/metrics.md lists.
#pragma once

#include "model/driver_counters.hpp"

namespace diag {

// Adds those of one device's statistics that have a common name to `counters`, or to their values there.
void add_ethernet_counters(const std::vector<std::pair<std::string, std::uint64_t>>& statistics,
                           std::vector<NamedCounter>& counters);

// All that the port sends and receives, for a driver that does not count its RDMA traffic by itself.
CounterSet traffic_in(const std::vector<std::pair<std::string, std::uint64_t>>& statistics);

// "eth_rx_pauses" and 3, for "eth_rx_pauses_prio3".
inline std::pair<std::string_view, std::optional<unsigned>> split_priority(std::string_view name) {
    if (!name.starts_with("eth_") || !name.substr(0, name.size() - 1).ends_with("_prio")) return {name, std::nullopt};
    return {name.substr(0, name.size() - 6), static_cast<unsigned>(name.back() - '0') & 7U};
}

// Of the priority that was paused longest, from 0 to 1. `name` is eth_rx_paused_usec or eth_tx_paused_usec.
struct Paused {
    double share = 0;
    const NamedCounter* counter = nullptr;
};
Paused longest_pause(const std::vector<NamedCounter>& growth, std::string_view name, double interval_seconds);

}  // namespace diag

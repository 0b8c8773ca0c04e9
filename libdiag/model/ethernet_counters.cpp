#include "model/ethernet_counters.hpp"

#include "core/text.hpp"

namespace diag {
namespace {

// A common name, and the drivers' for the same, of which the first that a device has counts. # is a priority.
// Rows with one common name add up.
// clang-format off
constexpr auto names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"eth_rx_pauses_prio#", "rx_prio#_pause rx_pfc_ena_frames_pri# rx_priority_#_xoff.nic mac_rx_pfc_pri#_pkt_num"},
    {"eth_tx_pauses_prio#", "tx_prio#_pause tx_pfc_ena_frames_pri# tx_priority_#_xoff.nic mac_tx_pfc_pri#_pkt_num"},
    {"eth_rx_paused_usec_prio#", "rx_prio#_pause_duration pfc_pri#_rx_duration_us rx_pripause_#_1us_count"},
    {"eth_tx_paused_usec_prio#", "tx_prio#_pause_duration pfc_pri#_tx_duration_us tx_pripause_#_1us_count"},
    {"eth_rx_pauses", "rx_global_pause rx_pause_frames link_xoff_rx.nic frames_rx_pause mac_rx_mac_pause_num"},
    {"eth_tx_pauses", "tx_global_pause tx_pause_frames link_xoff_tx.nic frames_tx_pause mac_tx_mac_pause_num"},
    {"eth_rx_paused_usec", "rx_global_pause_duration rx_pause_1us_count"},
    {"eth_tx_paused_usec", "tx_global_pause_duration"},
    {"eth_pause_storms", "tx_pause_storm_error_events continuous_pause_events"},
    {"eth_pause_storms", "continuous_roce_pause_events"},
    {"eth_rx_discards_prio#", "rx_prio#_discards rx_prio#_buf_discard"},
    {"eth_rx_discards", "rx_discards_phy rx_stat_discard rx_dropped.nic frames_rx_dropped"},
    {"eth_crc_errors", "rx_crc_errors_phy rx_fcs_err_frames rx_crc_errors.nic frames_rx_bad_fcs mac_rx_fcs_err_pkt_num"},
    {"eth_symbol_errors", "rx_symbol_err_phy rx_pcs_symbol_err illegal_bytes.nic"},
    {"eth_fec_uncorrected", "rx_fec_uncorrectable_blocks"},
    {"eth_fec_corrected", "rx_corrected_bits_phy rx_corrected_bits"},
    {"eth_too_long", "rx_oversize_pkts_phy rx_ovrsz_frames rx_oversize.nic frames_rx_too_long mac_rx_oversize_pkt_num"},
    {"eth_link_downs", "carrier_down_count"},
});
// clang-format on

std::string with_priority(std::string_view name, char priority) {
    std::string text(name);
    std::ranges::replace(text, '#', priority);
    return text;
}

}  // namespace

void add_ethernet_counters(const std::vector<std::pair<std::string, std::uint64_t>>& statistics,
                           std::vector<NamedCounter>& counters) {
    const std::unordered_map<std::string, std::uint64_t> values(statistics.begin(), statistics.end());
    for (const auto& [common, drivers] : names) {
        for (const char priority : std::string_view(common.ends_with('#') ? "01234567" : "#")) {
            for (const std::string_view name : words_in(drivers)) {
                const auto found = values.find(with_priority(name, priority));
                if (found == values.end()) continue;
                auto counter = std::ranges::find(counters, with_priority(common, priority), &NamedCounter::name);
                if (counter == counters.end()) counter = counters.insert(counter, {with_priority(common, priority)});
                counter->value += found->second;
                break;
            }
        }
    }
}

CounterSet traffic_in(const std::vector<std::pair<std::string, std::uint64_t>>& statistics) {
    constexpr auto of_hns3 = std::to_array<std::pair<std::string_view, Counter>>({
        {"mac_tx_total_oct_num", Counter::xmit_data},
        {"mac_rx_total_oct_num", Counter::rcv_data},
        {"mac_tx_total_pkt_num", Counter::xmit_packets},
        {"mac_rx_total_pkt_num", Counter::rcv_packets},
    });

    CounterSet traffic;
    for (const auto& [name, value] : statistics) {
        for (const auto& [known, counter] : of_hns3) {
            if (name == known) traffic.set(counter, {value});
        }
    }
    return traffic;
}

Paused longest_pause(const std::vector<NamedCounter>& growth, std::string_view name, double interval_seconds) {
    Paused longest;
    for (const NamedCounter& counter : growth) {
        const double share =
            interval_seconds > 0 ? std::min(static_cast<double>(counter.value) / 1e6 / interval_seconds, 1.0) : 0;
        if (split_priority(counter.name).first == name && share > longest.share) longest = {share, &counter};
    }
    return longest;
}

}  // namespace diag

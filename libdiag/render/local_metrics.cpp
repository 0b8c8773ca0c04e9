// The metrics of local ports.
#include <fmt/format.h>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "counters/ethernet_counters.hpp"
#include "render/metric_series.hpp"

namespace diag {
namespace {

// Sums under one name for every driver, so that a dashboard or an alert need not know them all.
void write_driver_sums(MetricWriter& out, std::span<const Series> all) {
    const auto write = [&](const char* name, const char* help, bool (*counts)(std::string_view)) {
        out.family(fmt::format("rdma_port_{}_total", name), help);
        for (const Series& series : all) {
            std::optional<std::uint64_t> sum;
            for (std::size_t at = 0; series.was_read() && at < series.totals->driver.size(); ++at) {
                if (counts(series.port->driver[at].name)) sum = sum.value_or(0) + series.totals->driver[at];
            }
            if (sum) out.add(series.labels, *sum);
        }
    };
    write("retransmissions", "Packets that were lost or sent again", counts_retransmissions);
    write("congestion_notifications", "Congestion marks and notifications", counts_congestion);
    write("faults", "Damaged packets, and failures of the adapter", [](std::string_view name) {
        const DriverCounter* known = find_driver_counter(name);
        return known != nullptr && !known->standard &&
               (known->sign == DriverCounter::Sign::corruption || known->sign == DriverCounter::Sign::adapter);
    });
}

void write_pauses(MetricWriter& out, std::span<const Series> all) {
    out.family("rdma_port_paused_seconds_total", "Time paused by the network (rx), and by this host (tx)");
    for (const Series& series : all) {
        for (std::size_t at = 0; series.was_read() && at < series.totals->driver.size(); ++at) {
            const auto [name, priority] = split_priority(series.port->driver[at].name);
            if (name != "eth_rx_paused_usec" && name != "eth_tx_paused_usec") continue;
            out.add(with_label(with_label(series.labels, "direction", name.substr(4, 2)), "priority",
                               priority ? std::to_string(*priority) : "all"),
                    static_cast<double>(series.totals->driver[at]) / 1e6);
        }
    }
}

void write_devices(MetricWriter& out, std::span<const Series> all) {
    std::map<std::string, bool> devices;
    for (const Series& series : all) devices[series.port->id.device] |= series.was_read();
    out.family("rdma_device_up", "0 if the adapter has vanished, or cannot be read");
    for (const auto& [device, up] : devices) out.add(metric_labels({{"device", device}}), up ? one : 0);
}

}  // namespace

std::string local_name(const CounterSpec& spec) {
    return metric_name_part(spec.sysfs_name.empty() ? spec.name : spec.sysfs_name);
}

void write_local(MetricWriter& out, std::span<const Series> all) {
    std::map<std::string, std::vector<std::pair<const Series*, std::uint64_t>>> families;
    for (const Series& series : all) {
        if (!series.was_read()) continue;
        std::set<std::string> taken{"port_resets", "port_retransmissions", "port_congestion_notifications",
                                    "port_faults"};
        const auto add = [&](const std::string& name, std::uint64_t value, const char* ending = "_total") {
            if (!taken.insert(name).second) return false;
            families[name + ending].emplace_back(&series, value);
            return true;
        };
        for (const CounterSpec& spec : all_counters()) {
            const auto total = series.totals->standard[spec.id];
            if (!total) continue;
            add(local_name(spec), spec.unit == Unit::data ? total->raw / 4 : total->raw);
            if (spec.unit == Unit::data) add(local_name(spec) + "_bytes", total->raw);
        }
        for (std::size_t at = 0; at < series.totals->driver.size(); ++at) {
            const std::string& name = series.port->driver[at].name;
            if (add(metric_name_part(name), series.totals->driver[at], is_gauge(name) ? "" : "_total") ||
                counter_for_driver_name(name))
                continue;
            // Two names that differ only in what a metric's name cannot hold.
            add(fmt::format("{}_x{:06x}", metric_name_part(name), stable_hash(name) >> 40), series.totals->driver[at]);
        }
    }
    for (const auto& [name, values] : families) {
        const bool in_words = name == "port_xmit_data_total" || name == "port_rcv_data_total";
        out.family("rdma_" + name, in_words ? "A local port's data, in units of 4 octets" : "A local port's counter");
        for (const auto& [series, value] : values) out.add(series->labels, value);
    }
    out.family("rdma_port_info", "A local port's state and link");
    for (const Series& series : all) {
        LocalPort gone{.device = series.port->id.device, .number = series.port->id.number};
        gone.words.state = "DOWN";
        const LocalPort& port = series.port->local ? *series.port->local : gone;
        const LinkRate rate = series.port->rate;
        const auto word = [](const std::optional<std::string>& text) {
            return text ? std::string(trim(split(*text, ':').back())) : "";
        };
        const std::string physical = word(port.words.physical_state);
        out.add(metric_labels({{"device", port.device},
                               {"port", std::to_string(port.number)},
                               {"netdev", series.port->netdev},
                               {"link_layer", port.words.link_layer.value_or("")},
                               {"state", word(port.words.state)},
                               {"phys_state", physical == "LinkUp" ? "LINK_UP" : physical},
                               {"link_width", rate.lanes == 0 ? "" : fmt::format("{}X", rate.lanes)},
                               {"link_speed",
                                port.is_up() && port.rate_gbps ? fmt::format("{:g} Gb/sec", *port.rate_gbps) : ""}}),
                one);
    }
    write_driver_sums(out, all);
    write_pauses(out, all);
    write_devices(out, all);
    write_health(out, "rdma", all, false);
}

}  // namespace diag

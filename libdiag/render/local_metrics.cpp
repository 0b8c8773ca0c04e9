// The metrics of local ports.
#include <fmt/format.h>

#include <map>
#include <set>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "model/ethernet_counters.hpp"
#include "render/metric_sources.hpp"

namespace diag::metrics {
namespace {

struct LocalCounter {
    bool is_in_words = false;
    std::vector<std::pair<const Series*, std::uint64_t>> values{};
};
using LocalCounters = std::map<std::string, LocalCounter>;

void add_counters_of(const Series& series, const MetricOutput& out, LocalCounters& counters) {
    std::set<std::string> taken;
    const auto add = [&](const std::string& stem, std::uint64_t value, bool is_total = true) -> LocalCounter* {
        if (out.is_taken(stem + "_total") || !taken.insert(stem).second) return nullptr;
        LocalCounter& counter = counters[is_total ? stem + "_total" : stem];
        counter.values.emplace_back(&series, value);
        return &counter;
    };

    for (const CounterSpec& spec : all_counters()) {
        const auto total = series.totals->standard[spec.id];
        if (!total) continue;

        const std::string stem = metric_name_part(spec.sysfs_name.empty() ? spec.name : spec.sysfs_name);
        if (spec.unit == Unit::data) {
            if (LocalCounter* words = add(stem, total->raw / 4)) words->is_in_words = true;
        }
        add(spec.unit == Unit::data ? stem + "_bytes" : stem, total->raw);
    }

    for (std::size_t at = 0; at < series.totals->driver.size(); ++at) {
        const std::string& name = series.port->driver[at].name;
        const std::uint64_t total = series.totals->driver[at];
        if (add(metric_name_part(name), total, !is_gauge(name)) != nullptr || counter_for_driver_name(name)) continue;

        // Two names that differ only in what a metric's name cannot hold.
        add(fmt::format("{}_x{:06x}", metric_name_part(name), stable_hash(name) >> 40), total);
    }
}

// Sums under one name for every driver, so that a dashboard or an alert need not know them all.
void sum_driver_counters(MetricOutput& out, const PortGroup& ports, bool (*counts)(std::string_view)) {
    for (const Series& series : ports.series) {
        std::optional<std::uint64_t> sum;
        for (std::size_t at = 0; series.was_read() && at < series.totals->driver.size(); ++at) {
            if (counts(series.port->driver[at].name)) sum = sum.value_or(0) + series.totals->driver[at];
        }
        if (sum) out.add(series.labels, *sum);
    }
}

}  // namespace

void local_counters(MetricOutput& out, const PortGroup& ports) {
    LocalCounters counters;
    for (const Series& series : ports.series) {
        if (series.was_read()) add_counters_of(series, out, counters);
    }

    for (const auto& [name, counter] : counters) {
        out.begin_counter(name, counter.is_in_words ? "data, in units of 4 octets" : "counter");
        for (const auto& [series, value] : counter.values) out.add(series->labels, value);
    }
}

void local_info(MetricOutput& out, const PortGroup& ports) {
    for (const Series& series : ports.series) {
        LocalPort gone{.device = series.port->id.device, .number = series.port->id.number};
        gone.words.state = "DOWN";
        const LocalPort& port = series.port->local ? *series.port->local : gone;
        const LinkRate rate = series.port->rate;
        const auto word = [](const std::optional<std::string>& text) {
            return text ? std::string(trim(split(*text, ':').back())) : "";
        };
        const std::string physical = word(port.words.physical_state);

        out.add_flag(metric_labels(
            {{"device", port.device},
             {"port", std::to_string(port.number)},
             {"netdev", series.port->netdev},
             {"link_layer", port.words.link_layer.value_or("")},
             {"state", word(port.words.state)},
             {"phys_state", physical == "LinkUp" ? "LINK_UP" : physical},
             {"link_width", rate.lanes == 0 ? "" : fmt::format("{}X", rate.lanes)},
             {"link_speed", port.is_up() && port.rate_gbps ? fmt::format("{:g} Gb/sec", *port.rate_gbps) : ""}}));
    }
}

void retransmissions(MetricOutput& out, const PortGroup& ports) {
    sum_driver_counters(out, ports, counts_retransmissions);
}

void congestion_notifications(MetricOutput& out, const PortGroup& ports) {
    sum_driver_counters(out, ports, counts_congestion);
}

void faults(MetricOutput& out, const PortGroup& ports) {
    sum_driver_counters(out, ports, [](std::string_view name) {
        const DriverCounter* known = find_driver_counter(name);
        return known != nullptr && !known->standard &&
               (known->sign == DriverCounter::Sign::corruption || known->sign == DriverCounter::Sign::adapter);
    });
}

void paused_time(MetricOutput& out, const PortGroup& ports) {
    for (const Series& series : ports.series) {
        for (std::size_t at = 0; series.was_read() && at < series.totals->driver.size(); ++at) {
            const auto [name, priority] = split_priority(series.port->driver[at].name);
            if (name != "eth_rx_paused_usec" && name != "eth_tx_paused_usec") continue;
            out.add(with_label(with_label(series.labels, "direction", name.substr(4, 2)), "priority",
                               priority ? std::to_string(*priority) : "all"),
                    static_cast<double>(series.totals->driver[at]) / 1e6);
        }
    }
}

void device_up(MetricOutput& out, const PortGroup& ports) {
    std::map<std::string, bool> devices;
    for (const Series& series : ports.series) devices[series.port->id.device] |= series.was_read();
    for (const auto& [device, up] : devices) out.add_flag(metric_labels({{"device", device}}), up);
}

}  // namespace diag::metrics

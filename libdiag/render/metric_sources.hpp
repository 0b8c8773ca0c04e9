// The values of the metrics. No source knows its metric's name: that is in metric_table.cpp.
#pragma once

#include <span>
#include <string>

#include "render/metric_table.hpp"
#include "render/metrics.hpp"

namespace diag {

struct Series {
    const PortSample* port;
    const Totals* totals;  // null if it has vanished
    std::string labels;
    std::string_view fabric{};

    [[nodiscard]] bool was_read() const { return totals != nullptr && port->outcome == PortSample::Outcome::read; }
};

struct CableSeries {
    const CableEnd* end;
    std::string labels;
};

struct PortGroup {
    std::span<const Series> series;
    std::span<const CableSeries> cables{};
    bool lean = false;
    const AcknowledgedPorts* acknowledged = nullptr;
};

namespace metrics {

// run_metrics.cpp
void start_time(MetricOutput& out, const MetricsInput& input);
void reading_time(MetricOutput& out, const MetricsInput& input);
void run_errors(MetricOutput& out, const MetricsInput& input);
void run_timeouts(MetricOutput& out, const MetricsInput& input);
void store_errors(MetricOutput& out, const MetricsInput& input);
void topology_age(MetricOutput& out, const MetricsInput& input);
void findings(MetricOutput& out, const MetricsInput& input);
void manager_counts(MetricOutput& out, const MetricsInput& input);
void master_info(MetricOutput& out, const MetricsInput& input);
void out_of_service(MetricOutput& out, const MetricsInput& input);

// port_metrics.cpp
void answered(MetricOutput& out, const PortGroup& ports);
void resets(MetricOutput& out, const PortGroup& ports);
void saturated(MetricOutput& out, const PortGroup& ports);
void module_info(MetricOutput& out, const PortGroup& ports);
void module_temperature(MetricOutput& out, const PortGroup& ports);
void receive_power(MetricOutput& out, const PortGroup& ports);
void transmit_power(MetricOutput& out, const PortGroup& ports);
void error_ratios(MetricOutput& out, const PortGroup& ports);

// local_metrics.cpp
void local_counters(MetricOutput& out, const PortGroup& ports);
void local_info(MetricOutput& out, const PortGroup& ports);
void retransmissions(MetricOutput& out, const PortGroup& ports);
void congestion_notifications(MetricOutput& out, const PortGroup& ports);
void faults(MetricOutput& out, const PortGroup& ports);
void paused_time(MetricOutput& out, const PortGroup& ports);
void device_up(MetricOutput& out, const PortGroup& ports);

// fabric_metrics.cpp
void fabric_counters(MetricOutput& out, const PortGroup& ports);
void signal_errors(MetricOutput& out, const PortGroup& ports);
void node_info(MetricOutput& out, const PortGroup& ports);
void node_up(MetricOutput& out, const PortGroup& ports);
void uplink_info(MetricOutput& out, const PortGroup& ports);
void link_state(MetricOutput& out, const PortGroup& ports);
void acknowledged(MetricOutput& out, const PortGroup& ports);
void data_rate(MetricOutput& out, const PortGroup& ports);
void signalling_rate(MetricOutput& out, const PortGroup& ports);

// mesh_metrics.cpp
void pair_ok(MetricOutput& out, const MeshResult& result);
void small_loss(MetricOutput& out, const MeshResult& result);
void full_size_loss(MetricOutput& out, const MeshResult& result);
void round_trip(MetricOutput& out, const MeshResult& result);
void round_trip_tail(MetricOutput& out, const MeshResult& result);
void pair_bandwidth(MetricOutput& out, const MeshResult& result);
void suspect_pairs(MetricOutput& out, const MeshResult& result);
void mesh_errors(MetricOutput& out, const MeshResult& result);
void mesh_time(MetricOutput& out, const MeshResult& result);

}  // namespace metrics
}  // namespace diag

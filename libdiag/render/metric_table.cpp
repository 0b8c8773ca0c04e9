#include "render/metric_table.hpp"

#include <algorithm>
#include <array>

#include "render/metric_sources.hpp"

namespace diag {
namespace metrics {
namespace {

using enum MetricType;
using enum Ports;

constexpr auto table = std::to_array<Metric>({
    // The run
    {"infiniband_exporter_last_execution", gauge, "When the last run began, in seconds since 1970", start_time},
    {"infiniband_exporter_collector_duration_seconds", gauge, "How long the last run took to read", reading_time},
    {"infiniband_exporter_collect_errors", gauge, "Failures in the last run, other than timeouts", run_errors},
    {"infiniband_exporter_collect_timeouts", gauge, "Nodes and devices that did not answer in the last run",
     run_timeouts},
    {"infiniband_exporter_store_errors", gauge, "1 if the last sample could not be stored", store_errors},
    {"infiniband_exporter_topology_age_seconds", gauge,
     "0, unless the subnet manager was busy and the last known topology had to do", topology_age},
    {"infiniband_findings", gauge, "How many findings each check has for the last sample", findings},
    {"infiniband_subnet_managers", gauge, "How many subnet managers are in this state", manager_counts},
    {"infiniband_subnet_master_info", gauge, "The subnet manager that is master", master_info},

    // Local ports
    {"rdma_{}", by_ending, "A local port's {}", PortSource{local, local_counters}},
    {"rdma_port_info", gauge, "A local port's state and link", PortSource{local, local_info}},
    {"rdma_port_retransmissions_total", counter, "Packets that were lost or sent again",
     PortSource{local, retransmissions}},
    {"rdma_port_congestion_notifications_total", counter, "Congestion marks and notifications",
     PortSource{local, congestion_notifications}},
    {"rdma_port_faults_total", counter, "Damaged packets, and failures of the adapter", PortSource{local, faults}},
    {"rdma_port_paused_seconds_total", counter, "Time paused by the network (rx), and by this host (tx)",
     PortSource{local, paused_time}},
    {"rdma_device_up", gauge, "0 if the adapter has vanished, or cannot be read", PortSource{local, device_up}},
    {"rdma_port_answered", gauge, "1 if the port's counters could be read in the last run",
     PortSource{local, answered}},
    {"rdma_port_resets_total", counter, "Samples in which one of the port's counters had dropped",
     PortSource{local, resets}},
    {"rdma_port_saturated", gauge, "Present while a counter is stuck at its top, so that its growth is unknown",
     PortSource{local, saturated}},

    // Switches
    {"infiniband_switch_port_{}_total", counter, "{}", PortSource{switches, fabric_counters}},
    {"infiniband_switch_port_signal_errors_total", counter, "The sum of the counters of a bad cable",
     PortSource{switches, signal_errors}},
    {"infiniband_switch_info", gauge, "The node's name and LID", PortSource{switches, node_info}},
    {"infiniband_switch_up", gauge, "0 if the node does not answer, or has vanished", PortSource{switches, node_up}},
    {"infiniband_switch_uplink_info", gauge, "The other end of the port's cable", PortSource{switches, uplink_info}},
    {"infiniband_switch_port_state", gauge, "1 if the link is up, and 0 if it has been lost",
     PortSource{switches, link_state}},
    {"infiniband_switch_port_rate_bytes_per_second", gauge, "The link's data rate", PortSource{switches, data_rate}},
    {"infiniband_switch_port_raw_rate_bytes_per_second", gauge, "The link's signalling rate",
     PortSource{switches, signalling_rate}},

    // Adapters and routers
    {"infiniband_hca_port_{}_total", counter, "{}", PortSource{adapters, fabric_counters}},
    {"infiniband_hca_port_signal_errors_total", counter, "The sum of the counters of a bad cable",
     PortSource{adapters, signal_errors}},
    {"infiniband_hca_info", gauge, "The node's name and LID", PortSource{adapters, node_info}},
    {"infiniband_hca_up", gauge, "0 if the node does not answer, or has vanished", PortSource{adapters, node_up}},
    {"infiniband_hca_uplink_info", gauge, "The other end of the port's cable", PortSource{adapters, uplink_info}},
    {"infiniband_hca_rate_bytes_per_second", gauge, "The link's data rate", PortSource{adapters, data_rate}},
    {"infiniband_hca_raw_rate_bytes_per_second", gauge, "The link's signalling rate",
     PortSource{adapters, signalling_rate}},

    // Any port of the fabric
    {"infiniband_port_answered", gauge, "1 if the port's counters could be read in the last run",
     PortSource{fabric, answered}},
    {"infiniband_port_resets_total", counter, "Samples in which one of the port's counters had dropped",
     PortSource{fabric, resets}},
    {"infiniband_port_saturated", gauge, "Present while a counter is stuck at its top, so that its growth is unknown",
     PortSource{fabric, saturated}},
    {"infiniband_port_acknowledged", gauge, "Present while this check's finding on the port's cable is set aside",
     PortSource{fabric, acknowledged}},
    {"infiniband_port_out_of_service", gauge, "Present at both ends of a link that is disabled or isolated",
     out_of_service},

    // Cables
    {"rdma_cable_info", gauge, "The module in the port", PortSource{local, module_info}},
    {"rdma_cable_temperature_celsius", gauge, "The module's temperature", PortSource{local, module_temperature}},
    {"rdma_cable_receive_power_watts", gauge, "A lane's light", PortSource{local, receive_power}},
    {"rdma_cable_transmit_power_watts", gauge, "A lane's light", PortSource{local, transmit_power}},
    {"rdma_cable_error_ratio", gauge, "The bit error rate since the port's counters were cleared",
     PortSource{local, error_ratios}},
    {"infiniband_cable_info", gauge, "The module in the port", PortSource{fabric, module_info}},
    {"infiniband_cable_temperature_celsius", gauge, "The module's temperature", PortSource{fabric, module_temperature}},
    {"infiniband_cable_receive_power_watts", gauge, "A lane's light", PortSource{fabric, receive_power}},
    {"infiniband_cable_transmit_power_watts", gauge, "A lane's light", PortSource{fabric, transmit_power}},
    {"infiniband_cable_error_ratio", gauge, "The bit error rate since the port's counters were cleared",
     PortSource{fabric, error_ratios}},

    // Probes between hosts
    {"infiniband_mesh_pair_ok", gauge, "1 if the pair is healthy", pair_ok},
    {"infiniband_mesh_loss_ratio", gauge, "The share of small probes that were lost", small_loss},
    {"infiniband_mesh_full_size_loss_ratio", gauge, "The same for probes of full size", full_size_loss},
    {"infiniband_mesh_round_trip_seconds", gauge, "The median round trip", round_trip},
    {"infiniband_mesh_tail_round_trip_seconds", gauge, "The 99th percentile of the round trips", round_trip_tail},
    {"infiniband_mesh_bandwidth_bytes_per_second", gauge, "What the pair has carried under load", pair_bandwidth},
    {"infiniband_mesh_suspect_pairs", gauge, "The failed pairs that a suspect explains", suspect_pairs},
    {"infiniband_mesh_errors", gauge, "Problems that left the result incomplete", mesh_errors},
    {"infiniband_mesh_timestamp_seconds", gauge, "When this was written", mesh_time},
});

std::string filled_in(std::string_view pattern, std::string_view part) {
    return std::string(pattern).replace(pattern.find("{}"), 2, part);
}

}  // namespace
}  // namespace metrics

std::span<const Metric> all_metrics() { return metrics::table; }

MetricOutput::MetricOutput(MetricWriter& writer, const Metric& metric) : writer_(writer), metric_(metric) {
    writer_.family(std::string(metric.name), metric.type, metric.help);
}

void MetricOutput::begin_counter(std::string_view name, std::string_view help) {
    writer_.family(metrics::filled_in(metric_.name, name), metric_.type, metrics::filled_in(metric_.help, help));
}

bool MetricOutput::is_taken(std::string_view name) const {
    return std::ranges::count(metrics::table, metrics::filled_in(metric_.name, name), &Metric::name) != 0;
}

}  // namespace diag

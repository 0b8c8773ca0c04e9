// What the files that write metrics share.
#pragma once

#include "render/metrics.hpp"

namespace diag {

struct Series {
    const PortSample* port;
    const Totals* totals;  // null if it has vanished
    std::string labels;

    [[nodiscard]] bool was_read() const { return totals != nullptr && port->outcome == PortSample::Outcome::read; }
};
inline constexpr std::uint64_t one = 1;

std::string labels_of(const PortId& id);
std::string with_label(std::string labels, std::string_view name, std::string_view value);
std::string_view kind_of(const PortFacts& facts);  // "switch" or "hca"
std::string fabric_total_name(std::string_view kind, const CounterSpec& spec);
std::string local_name(const CounterSpec& spec);  // between "rdma_" and "_total"

// What is true of any port: whether it answered, and whether its counters can be trusted.
void write_health(MetricWriter& out, const std::string& prefix, std::span<const Series> all, bool lean);
void write_local(MetricWriter& out, std::span<const Series> all);
void write_fabric_kind(MetricWriter& out, std::span<const Series> all, bool lean);  // all of one kind

}  // namespace diag

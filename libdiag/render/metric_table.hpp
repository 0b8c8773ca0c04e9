// The table of all metrics. docs/metrics.md lists their names, which are a promise.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "render/prometheus.hpp"

namespace diag {

class MetricOutput;
struct MetricsInput;
struct PortGroup;
struct MeshResult;

enum class Ports : std::uint8_t { local, fabric, switches, adapters };

// Where a metric's values come from.
struct PortSource {
    Ports ports;
    void (*write)(MetricOutput&, const PortGroup&);
};
using SampleSource = void (*)(MetricOutput&, const MetricsInput&);
using MeshSource = void (*)(MetricOutput&, const MeshResult&);

// A row with {} in its name and its help stands for one metric for each counter, and its source fills them in.
struct Metric {
    std::string_view name;
    MetricType type;
    std::string_view help;
    std::variant<SampleSource, PortSource, MeshSource> source;
};

// In the order of the output.
std::span<const Metric> all_metrics();

// What the source of one row writes to.
class MetricOutput {
public:
    MetricOutput(MetricWriter& writer, const Metric& metric);

    // For a row with {}: the values that follow are of this counter.
    void begin_counter(std::string_view name, std::string_view help);
    // Whether a counter of that name would be taken for the metric of another row.
    [[nodiscard]] bool is_taken(std::string_view name) const;

    void add(std::string_view labels, std::uint64_t value) { writer_.add(labels, value); }
    void add(std::string_view labels, double value) { writer_.add(labels, value); }
    void add_flag(std::string_view labels, bool value = true) { add(labels, std::uint64_t{value}); }

private:
    MetricWriter& writer_;
    const Metric& metric_;
};

}  // namespace diag

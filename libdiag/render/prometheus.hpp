// Prometheus's text format.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace diag {

// {a="1",b="2"}, escaped.
std::string metric_labels(std::initializer_list<std::pair<std::string_view, std::string_view>> labels);
// The same with one more.
std::string with_label(std::string labels, std::string_view name, std::string_view value);

// Any text as part of a metric's name: lower case, with underscores for all else.
std::string metric_name_part(std::string_view text);

enum class MetricType : std::uint8_t {
    counter,
    gauge,
    by_ending,  // a counter if its name ends in _total, and otherwise a gauge
};

// A family's lines must stand together, so write one family after the other. One without lines leaves no trace.
class MetricWriter {
public:
    explicit MetricWriter(std::function<void(std::string_view)> sink) : sink_(std::move(sink)) {}

    void family(std::string name, MetricType type, std::string_view help);
    void add(std::string_view labels, std::uint64_t value);
    void add(std::string_view labels, double value);

private:
    void add_line(std::string_view labels, std::string_view value);

    std::function<void(std::string_view)> sink_;
    std::string name_;
    std::string pending_;
};

}  // namespace diag

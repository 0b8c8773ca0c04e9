#include "render/prometheus.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "core/text.hpp"

namespace diag {

std::string metric_labels(std::initializer_list<std::pair<std::string_view, std::string_view>> labels) {
    std::string text;
    for (const auto& [name, value] : labels) {
        text.append(text.empty() ? "{" : ",").append(name).append("=\"");
        for (const char c : printable(value)) {
            if (c == '"' || c == '\\') text += '\\';
            text += c;
        }
        text += '"';
    }
    return text + '}';
}

std::string with_label(std::string labels, std::string_view name, std::string_view value) {
    labels.back() = ',';
    return labels + metric_labels({{name, value}}).substr(1);
}

std::string metric_name_part(std::string_view text) {
    std::string name;
    for (const char c : lower_case(text)) name += (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : '_';
    return name;
}

void MetricWriter::family(std::string name, MetricType type, std::string_view help) {
    const bool is_counter = type == MetricType::by_ending ? name.ends_with("_total") : type == MetricType::counter;
    name_ = std::move(name);
    pending_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, is_counter ? "counter" : "gauge");
}

void MetricWriter::add(std::string_view labels, std::uint64_t value) {
    std::array<char, 24> digits{};
    add_line(labels, {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr});
}

void MetricWriter::add(std::string_view labels, double value) { add_line(labels, fmt::format("{}", value)); }

void MetricWriter::add_line(std::string_view labels, std::string_view value) {
    sink_(pending_.append(name_).append(labels).append(" ").append(value).append("\n"));
    pending_.clear();
}

}  // namespace diag

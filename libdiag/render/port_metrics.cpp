// The metrics of any port, local or not: whether its counters can be trusted, and its cable.
#include "render/metric_sources.hpp"

namespace diag::metrics {
namespace {

void write_light(MetricOutput& out, const PortGroup& ports, std::optional<double> Lane::* light) {
    for (const auto& [end, labels] : ports.cables) {
        for (std::size_t lane = 0; end->module && lane < end->module->lanes.size(); ++lane) {
            if (const auto mw = end->module->lanes[lane].*light)
                out.add(with_label(labels, "lane", std::to_string(lane + 1)), *mw / 1000);
        }
    }
}

}  // namespace

void answered(MetricOutput& out, const PortGroup& ports) {
    for (const Series& series : ports.series) {
        const bool has_answered = series.was_read() && series.port->has_counters();
        if (series.totals != nullptr && !(ports.lean && has_answered)) out.add_flag(series.labels, has_answered);
    }
}

void resets(MetricOutput& out, const PortGroup& ports) {
    for (const Series& series : ports.series) {
        if (series.was_read() && !(ports.lean && series.totals->resets == 0))
            out.add(series.labels, series.totals->resets);
    }
}

void saturated(MetricOutput& out, const PortGroup& ports) {
    for (const Series& series : ports.series) {
        for (const CounterSpec& spec : all_counters()) {
            const auto reading = series.port->counters[spec.id];
            if (reading && reading->saturated()) out.add_flag(with_label(series.labels, "counter", spec.name));
        }
    }
}

void module_info(MetricOutput& out, const PortGroup& ports) {
    for (const auto& [end, labels] : ports.cables) {
        if (!end->module || end->module->serial.empty()) continue;

        const std::string with_part =
            with_label(with_label(labels, "vendor", end->module->vendor), "part", end->module->part);
        out.add_flag(with_label(with_part, "serial", end->module->serial));
    }
}

void module_temperature(MetricOutput& out, const PortGroup& ports) {
    for (const auto& [end, labels] : ports.cables) {
        if (end->module && end->module->celsius) out.add(labels, *end->module->celsius);
    }
}

void receive_power(MetricOutput& out, const PortGroup& ports) { write_light(out, ports, &Lane::receive_mw); }
void transmit_power(MetricOutput& out, const PortGroup& ports) { write_light(out, ports, &Lane::transmit_mw); }

void error_ratios(MetricOutput& out, const PortGroup& ports) {
    for (const auto& [end, labels] : ports.cables) {
        for (const auto& [kind, rate] :
             {std::pair{"raw", end->ber.raw}, {"effective", end->ber.effective}, {"symbol", end->ber.symbol}}) {
            if (rate) out.add(with_label(labels, "kind", kind), *rate);
        }
    }
}

}  // namespace diag::metrics

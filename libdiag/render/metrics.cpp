#include "render/metrics.hpp"

#include <fmt/core.h>

#include "core/hash.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

using Outcome = PortSample::Outcome;
using Part = Problem::Part;

constexpr std::uint64_t one = 1;

struct Series {
    const PortSample* port;
    const Totals* totals;
    std::string labels;
};

std::string text_of(Lid lid) { return lid.value == 0 ? "" : std::to_string(lid.value); }

std::string with_label(std::string labels, std::string_view name, std::string_view value) {
    labels.back() = ',';
    return labels + metric_labels({{name, value}}).substr(1);
}

// What is true of any port: whether it answered, and whether its counters can be trusted.
void write_health(MetricWriter& out, const std::string& prefix, const std::vector<Series>& all) {
    out.family(prefix + "_port_answered", "1 if the port's counters could be read in the last run");
    for (const Series& series : all)
        out.add(series.labels, series.port->outcome == Outcome::read && series.port->has_counters() ? one : 0);
    out.family(prefix + "_port_resets_total", "Samples in which one of the port's counters had dropped");
    for (const Series& series : all) {
        if (series.port->outcome == Outcome::read) out.add(series.labels, series.totals->resets);
    }
    out.family(prefix + "_port_saturated",
               "Present while a counter is stuck at its top, so that its growth is unknown");
    for (const Series& series : all) {
        for (const CounterSpec& spec : all_counters()) {
            const auto reading = series.port->counters[spec.id];
            if (reading && reading->saturated()) out.add(with_label(series.labels, "counter", spec.name), one);
        }
    }
}

void write_counter(MetricWriter& out, const std::vector<Series>& all, Counter counter) {
    for (const Series& series : all) {
        if (const auto total = series.totals->standard[counter]) out.add(series.labels, total->raw);
    }
}

// `kind` is "switch" or "hca".
void write_fabric_kind(MetricWriter& out, const std::string& kind, const std::vector<Series>& all) {
    const std::string prefix = "infiniband_" + kind;
    for (const CounterSpec& spec : all_counters()) {
        out.family(fmt::format("{}_port_{}_total", prefix, spec.id == Counter::xmit_wait ? "transmit_wait" : spec.name),
                   fmt::format("{}{}", spec.stock_name, spec.unit == Unit::data ? ", in bytes" : ""));
        write_counter(out, all, spec.id);
    }
    std::set<Guid> described;
    out.family(prefix + "_info", "The node's name and LID");
    for (const Series& series : all) {
        const PortFacts& facts = series.port->facts;
        if (!described.insert(facts.guid).second) continue;
        out.add(metric_labels({{"guid", to_string(facts.guid)}, {kind, facts.name}, {"lid", text_of(facts.lid)}}), one);
    }
    out.family(prefix + "_uplink_info", "The other end of the port's cable");
    for (const Series& series : all) {
        const PortSample& port = *series.port;
        if (!port.facts.peer_guid) continue;
        const std::string_view type = port.peer_type == NodeType::adapter ? "CA" : "RT";
        out.add(metric_labels({{"guid", to_string(port.id.guid)},
                               {"port", std::to_string(port.id.number)},
                               {kind, port.facts.name},
                               {"uplink", port.facts.peer_name},
                               {"uplink_guid", to_string(port.facts.peer_guid)},
                               {"uplink_type", port.peer_type == NodeType::switch_node ? "SW" : type},
                               {"uplink_port", std::to_string(port.facts.peer_port)},
                               {"uplink_lid", text_of(port.peer_lid)}}),
                one);
    }
    for (const bool raw : {false, true}) {
        out.family(
            fmt::format("{}{}_{}rate_bytes_per_second", prefix, kind == "switch" ? "_port" : "", raw ? "raw_" : ""),
            raw ? "The link's signalling rate" : "The link's data rate");
        described.clear();
        for (const Series& series : all) {
            const LinkRate rate = series.port->rate;
            if (!rate.known() || (kind != "switch" && !described.insert(series.port->id.guid).second)) continue;
            out.add(kind == "switch" ? series.labels : metric_labels({{"guid", to_string(series.port->id.guid)}}),
                    static_cast<std::uint64_t>((raw ? rate.signalling_gbps() : rate.data_gbps()) * 1e9 / 8));
        }
    }
}

std::string local_name(const CounterSpec& spec) {
    return metric_name_part(spec.sysfs_name.empty() ? spec.name : spec.sysfs_name);
}

void write_local(MetricWriter& out, const std::vector<Series>& all) {
    std::map<std::string, std::vector<std::pair<const Series*, std::uint64_t>>> families;
    for (const Series& series : all) {
        std::set<std::string> taken{"port_resets"};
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
        const LocalPort& port = *series.port->local;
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
    write_health(out, "rdma", all);
}

void write_run(MetricWriter& out, const Sample& sample, Scope scope, bool stored) {
    std::vector<std::pair<Part, std::string_view>> collectors;
    if (scope.local) collectors.emplace_back(Part::local, "local");
    if (scope.fabric)
        collectors.insert(collectors.end(),
                          {{Part::discovery, "ibnetdiscover"}, {Part::switches, "switch"}, {Part::adapters, "hca"}});
    const auto write = [&](const char* name, const char* help, const auto& value_for) {
        out.family(fmt::format("infiniband_exporter_{}", name), help);
        for (const auto& [part, label] : collectors) out.add(metric_labels({{"collector", label}}), value_for(part));
    };
    const auto problems = [&](Part part, bool timeouts) {
        return static_cast<std::uint64_t>(std::ranges::count_if(sample.problems, [&](const Problem& problem) {
            return problem.part == part &&
                   (problem.error.cause == Cause::timeout || problem.error.cause == Cause::deadline) == timeouts;
        }));
    };
    const auto in_seconds = [](milliseconds span) { return static_cast<double>(span.count()) / 1000; };
    write("last_execution", "When the last run began, in seconds since 1970",
          [&](Part) { return in_seconds(sample.time.time_since_epoch()); });
    write("collector_duration_seconds", "How long the last run took to read",
          [&](Part) { return in_seconds(sample.duration); });
    write("collect_errors", "Failures in the last run, other than timeouts",
          [&](Part part) { return problems(part, false); });
    write("collect_timeouts", "Nodes and devices that did not answer in the last run",
          [&](Part part) { return problems(part, true); });
    write("store_errors", "1 if the last sample could not be stored", [&](Part) { return stored ? 0 : one; });
    if (!scope.fabric) return;
    out.family("infiniband_exporter_topology_age_seconds",
               "0, unless the subnet manager was busy and the last known topology had to do");
    out.add(metric_labels({{"collector", "ibnetdiscover"}}),
            in_seconds(std::max(sample.time - sample.topology_time.value_or(sample.time), milliseconds(0))));
}

}  // namespace

void write_metrics(MetricWriter& out, const Sample& sample, const std::vector<Totals>& totals, Scope scope,
                   bool stored) {
    std::vector<Series> local;
    std::vector<Series> switches;
    std::vector<Series> adapters;
    for (std::size_t at = 0; at < sample.ports.size(); ++at) {
        const PortSample& port = sample.ports[at];
        const std::string number = std::to_string(port.id.number);
        if (port.id.is_local()) {
            local.push_back({&port, &totals[at], metric_labels({{"device", port.id.device}, {"port", number}})});
        } else {
            (port.facts.node_type == NodeType::switch_node ? switches : adapters)
                .push_back({&port, &totals[at], metric_labels({{"guid", to_string(port.id.guid)}, {"port", number}})});
        }
    }
    write_run(out, sample, scope, stored);
    write_local(out, local);
    write_fabric_kind(out, "switch", switches);
    write_fabric_kind(out, "hca", adapters);
    switches.insert(switches.end(), adapters.begin(), adapters.end());
    write_health(out, "infiniband", switches);
}

}  // namespace diag

// The metrics of a fabric's ports.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "render/metric_sources.hpp"

namespace diag::metrics {
namespace {

bool is_switch(const PortFacts& facts) { return facts.node_type == NodeType::switch_node; }
std::string_view name_label(const PortFacts& facts) { return is_switch(facts) ? "switch" : "hca"; }
std::string lid_label(Lid lid) { return lid.value == 0 ? "" : std::to_string(lid.value); }

struct SampledNode {
    const PortFacts* facts = nullptr;
    std::string_view fabric{};
    std::optional<bool> up{};  // none if it was not asked
};

std::map<Guid, SampledNode> nodes_of(const PortGroup& ports) {
    std::map<Guid, SampledNode> nodes;
    for (const Series& series : ports.series) {
        SampledNode& node =
            nodes.try_emplace(series.port->id.guid, SampledNode{&series.port->facts, series.fabric}).first->second;
        if (series.port->outcome != PortSample::Outcome::skipped)
            node.up = node.up.value_or(false) || series.was_read();
    }
    return nodes;
}

std::string node_labels(Guid guid, const SampledNode& node) {
    return metric_labels(
        {{"guid", to_string(guid)}, {name_label(*node.facts), node.facts->name}, {"fabric", node.fabric}});
}

// One end of each cable stands for it, whichever shards the two are in: a switch's, and of two the lower.
bool is_first_end(const PortSample& port) {
    const bool faces_a_switch = port.peer_type == NodeType::switch_node;
    return is_switch(port.facts) == faces_a_switch ? port.id < port.facts.peer() : is_switch(port.facts);
}

// An adapter's rate has no label for the port, so each GUID has it once.
void write_rates(MetricOutput& out, const PortGroup& ports, double (LinkRate::*gbps)() const) {
    std::set<Guid> described;
    for (const Series& series : ports.series) {
        const PortSample& port = *series.port;
        if (!port.rate.known()) continue;

        const auto bytes_per_second = static_cast<std::uint64_t>((port.rate.*gbps)() * 1e9 / 8);
        if (is_switch(port.facts)) {
            out.add(series.labels, bytes_per_second);
        } else if (described.insert(port.id.guid).second) {
            out.add(metric_labels({{"guid", to_string(port.id.guid)}, {"fabric", series.fabric}}), bytes_per_second);
        }
    }
}

}  // namespace

void fabric_counters(MetricOutput& out, const PortGroup& ports) {
    const bool are_switches = !ports.series.empty() && is_switch(ports.series[0].port->facts);
    for (const CounterSpec& spec : all_counters()) {
        // A lean set has a counter of trouble only once it has counted. Prometheus misses that first step, so what the
        // alerts rest on is always there.
        const bool always = !ports.lean || spec.unit == Unit::data || (spec.role == CounterRole::flap && are_switches);
        if (!always && spec.counts_traffic()) continue;

        out.begin_counter(spec.id == Counter::xmit_wait ? "transmit_wait" : spec.name,
                          std::string(spec.stock_name) + (spec.unit == Unit::data ? ", in bytes" : ""));
        for (const Series& series : ports.series) {
            const auto total = series.was_read() ? series.totals->standard[spec.id] : std::nullopt;
            if (total && (always || total->raw != 0)) out.add(series.labels, total->raw);
        }
    }
}

void signal_errors(MetricOutput& out, const PortGroup& ports) {
    for (const Series& series : ports.series) {
        std::optional<std::uint64_t> sum;
        for (const CounterSpec& spec : all_counters()) {
            if (spec.role != CounterRole::signal_error || !series.was_read()) continue;
            if (const auto total = series.totals->standard[spec.id]) sum = sum.value_or(0) + total->raw;
        }
        if (sum) out.add(series.labels, *sum);
    }
}

void node_info(MetricOutput& out, const PortGroup& ports) {
    for (const auto& [guid, node] : nodes_of(ports))
        out.add_flag(with_label(node_labels(guid, node), "lid", lid_label(node.facts->lid)));
}

void node_up(MetricOutput& out, const PortGroup& ports) {
    for (const auto& [guid, node] : nodes_of(ports)) {
        if (node.up) out.add_flag(node_labels(guid, node), *node.up);
    }
}

void uplink_info(MetricOutput& out, const PortGroup& ports) {
    constexpr std::array<std::string_view, 4> types{"", "CA", "SW", "RT"};
    for (const Series& series : ports.series) {
        const PortSample& port = *series.port;
        if (!port.facts.peer_guid) continue;

        std::string labels = metric_labels(
            {{"guid", to_string(port.id.guid)},
             {"port", std::to_string(port.id.number)},
             {name_label(port.facts), port.facts.name},
             {"uplink", port.facts.peer_name},
             {"uplink_guid", to_string(port.facts.peer_guid)},
             {"uplink_type", types.at(std::min<std::size_t>(static_cast<std::size_t>(port.peer_type), 3))},
             {"uplink_port", std::to_string(port.facts.peer_port)},
             {"uplink_lid", lid_label(port.peer_lid)},
             {"end", is_first_end(port) ? "a" : "b"},
             {"fabric", series.fabric}});

        if (const std::string own = label_of(port.facts.panel, port.id.number); !own.empty())
            labels = with_label(labels, "label", own);
        if (const std::string far = label_of(port.facts.peer_panel, port.facts.peer_port); !far.empty())
            labels = with_label(labels, "uplink_label", far);
        out.add_flag(labels);
    }
}

void link_state(MetricOutput& out, const PortGroup& ports) {
    for (const Series& series : ports.series) {
        const PortFacts& facts = series.port->facts;
        out.add_flag(with_label(series.labels, name_label(facts), facts.name), series.totals != nullptr);
    }
}

void acknowledged(MetricOutput& out, const PortGroup& ports) {
    const auto& [without_link, by_check] = *ports.acknowledged;
    if (without_link.empty() && by_check.empty()) return;

    for (const Series& series : ports.series) {
        std::set<std::string_view> checks;
        for (const PortId& end : {series.port->id, series.port->facts.peer()}) {
            if (series.totals == nullptr && without_link.contains(end)) checks.insert("link-lost");
            for (auto [at, last] = by_check.equal_range(end); at != last; ++at) checks.insert(at->second);
        }
        for (const std::string_view check : checks) out.add_flag(with_label(series.labels, "check", check));
    }
}

void data_rate(MetricOutput& out, const PortGroup& ports) { write_rates(out, ports, &LinkRate::data_gbps); }

void signalling_rate(MetricOutput& out, const PortGroup& ports) {
    if (!ports.lean) write_rates(out, ports, &LinkRate::signalling_gbps);
}

}  // namespace diag::metrics

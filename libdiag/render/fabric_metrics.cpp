// The metrics of a fabric's ports.
#include <fmt/format.h>

#include "render/metric_series.hpp"

namespace diag {
namespace {

using All = std::span<const Series>;

std::string text_of(Lid lid) { return lid.value == 0 ? "" : std::to_string(lid.value); }

void write_counters(MetricWriter& out, All all, std::string_view kind, bool lean) {
    for (const CounterSpec& spec : all_counters()) {
        // A lean set has a counter of trouble only once it has counted. Prometheus misses that first step, so what the
        // alerts rest on is always there.
        const bool always = !lean || spec.unit == Unit::data || (spec.role == CounterRole::flap && kind == "switch");
        if (!always && spec.counts_traffic()) continue;
        out.family(fabric_total_name(kind, spec),
                   fmt::format("{}{}", spec.stock_name, spec.unit == Unit::data ? ", in bytes" : ""));
        for (const Series& series : all) {
            const auto total = series.was_read() ? series.totals->standard[spec.id] : std::nullopt;
            if (total && (always || total->raw != 0)) out.add(series.labels, total->raw);
        }
    }
    out.family(fmt::format("infiniband_{}_port_signal_errors_total", kind), "The sum of the counters of a bad cable");
    for (const Series& series : all) {
        std::optional<std::uint64_t> sum;
        for (const CounterSpec& spec : all_counters()) {
            if (spec.role != CounterRole::signal_error || !series.was_read()) continue;
            if (const auto total = series.totals->standard[spec.id]) sum = sum.value_or(0) + total->raw;
        }
        if (sum) out.add(series.labels, *sum);
    }
}

void write_nodes(MetricWriter& out, All all, std::string_view kind) {
    struct Seen {
        const PortFacts* facts = nullptr;
        std::optional<bool> up;  // none if it was not asked
    };
    std::map<Guid, Seen> nodes;
    for (const Series& series : all) {
        Seen& node = nodes.try_emplace(series.port->id.guid, Seen{&series.port->facts, {}}).first->second;
        if (series.port->outcome != PortSample::Outcome::skipped)
            node.up = node.up.value_or(false) || series.was_read();
    }
    out.family(fmt::format("infiniband_{}_info", kind), "The node's name and LID");
    for (const auto& [guid, node] : nodes)
        out.add(metric_labels({{"guid", to_string(guid)}, {kind, node.facts->name}, {"lid", text_of(node.facts->lid)}}),
                one);
    out.family(fmt::format("infiniband_{}_up", kind), "0 if the node does not answer, or has vanished");
    for (const auto& [guid, node] : nodes) {
        if (node.up) out.add(metric_labels({{"guid", to_string(guid)}, {kind, node.facts->name}}), *node.up ? one : 0);
    }
}

void write_cables(MetricWriter& out, All all, std::string_view kind) {
    out.family(fmt::format("infiniband_{}_uplink_info", kind), "The other end of the port's cable");
    for (const Series& series : all) {
        const PortSample& port = *series.port;
        if (!port.facts.peer_guid) continue;
        constexpr std::array<std::string_view, 4> types{"", "CA", "SW", "RT"};
        out.add(metric_labels(
                    {{"guid", to_string(port.id.guid)},
                     {"port", std::to_string(port.id.number)},
                     {kind, port.facts.name},
                     {"uplink", port.facts.peer_name},
                     {"uplink_guid", to_string(port.facts.peer_guid)},
                     {"uplink_type", types.at(std::min<std::size_t>(static_cast<std::size_t>(port.peer_type), 3))},
                     {"uplink_port", std::to_string(port.facts.peer_port)},
                     {"uplink_lid", text_of(port.peer_lid)}}),
                one);
    }
    if (kind != "switch") return;
    out.family("infiniband_switch_port_state", "1 if the link is up, and 0 if it has been lost");
    for (const Series& series : all)
        out.add(with_label(series.labels, kind, series.port->facts.name), series.totals != nullptr ? one : 0);
}

void write_rates(MetricWriter& out, All all, std::string_view kind, bool raw) {
    out.family(fmt::format("infiniband_{}{}_{}rate_bytes_per_second", kind, kind == "switch" ? "_port" : "",
                           raw ? "raw_" : ""),
               raw ? "The link's signalling rate" : "The link's data rate");
    std::set<Guid> described;
    for (const Series& series : all) {
        const LinkRate rate = series.port->rate;
        if (!rate.known() || (kind != "switch" && !described.insert(series.port->id.guid).second)) continue;
        out.add(kind == "switch" ? series.labels : metric_labels({{"guid", to_string(series.port->id.guid)}}),
                static_cast<std::uint64_t>((raw ? rate.signalling_gbps() : rate.data_gbps()) * 1e9 / 8));
    }
}

}  // namespace

std::string_view kind_of(const PortFacts& facts) { return facts.node_type == NodeType::switch_node ? "switch" : "hca"; }

std::string fabric_total_name(std::string_view kind, const CounterSpec& spec) {
    return fmt::format("infiniband_{}_port_{}_total", kind,
                       spec.id == Counter::xmit_wait ? "transmit_wait" : spec.name);
}

void write_fabric_kind(MetricWriter& out, All all, bool lean) {
    if (all.empty()) return;
    const std::string_view kind = kind_of(all[0].port->facts);
    write_counters(out, all, kind, lean);
    write_nodes(out, all, kind);
    write_cables(out, all, kind);
    write_rates(out, all, kind, false);
    if (!lean) write_rates(out, all, kind, true);
}

}  // namespace diag

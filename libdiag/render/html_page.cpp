#include "render/html_page.hpp"

#include <fmt/core.h>

#include "core/json.hpp"
#include "core/text.hpp"
#include "host/machine.hpp"

namespace diag {
namespace {

constexpr std::string_view page_template =
#include "html_page.inc"
    ;

// As lists, not records: they are most of the page.
void add_fabric(const Topology& topology, const NameMap& names, const std::map<PortId, std::string>& errors,
                Value::List& nodes, Value::List& ports) {
    const std::vector<unsigned> tiers = tiers_of(topology);
    const std::size_t first = nodes.size();
    for (NodeIndex index = 0; index < tiers.size(); ++index) {
        const Node& node = topology.nodes[index];
        nodes.emplace_back(Value::List{node.guid(), names.name_of(node),
                                       node.is_switch() ? std::max(tiers[index], 1U) : 0, node.is_host_adapter()});
        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            const Port& port = node.ports[number];
            if (!node.knows_port(number) || (!port.info && !port.peer)) continue;
            const auto counted_errors = errors.find(id_of(topology, {index, number}));
            ports.emplace_back(Value::List{
                first + index, number, if_unicast(node.lid(number)), port.info ? name_of(port.info->state()) : "",
                port.is_linked() && port.rate.known() ? to_string(port.rate) : "",
                port.peer ? Value(first + port.peer->node) : Value(), port.peer ? Value(port.peer->port) : Value(),
                counted_errors == errors.end() ? "" : counted_errors->second});
        }
    }
}

std::map<PortId, std::string> errors_by_port(const Snapshot& snapshot) {
    std::map<PortId, std::string> errors;
    for (const Activity& each : snapshot.activity) {
        std::vector<std::string> words;
        for (const CounterSpec& spec : all_counters()) {
            const auto reading = each.port.counters[spec.id];
            if (spec.counts_errors() && reading && reading->raw != 0)
                words.push_back(
                    fmt::format("{} {}{}", spec.stock_name, reading->raw, reading->saturated() ? " (saturated)" : ""));
        }
        if (!words.empty()) errors[each.port.id] = join(words, ", ");
    }
    return errors;
}

// At most 300 steps, each the mean of those that it stands for.
Value::List steps_of(const std::vector<Traffic>& series) {
    Value::List steps;
    const std::size_t stride = (series.size() / 300) + 1;
    for (std::size_t at = 0; at < series.size(); at += stride) {
        const auto part = std::span(series).subspan(at, std::min(stride, series.size() - at));
        const auto mean = [&](std::optional<std::uint64_t> Traffic::* amount, bool Traffic::* exact) -> Value {
            double sum = 0;
            double span = 0;
            for (const Traffic& step : part) {
                if (!(step.*amount) || !(step.*exact)) continue;
                sum += static_cast<double>(*(step.*amount));
                span += step.seconds;
            }
            return span > 0 ? Value(sum / span) : Value();
        };
        steps.emplace_back(Value::List{
            part.front().from.time_since_epoch().count(), part.back().to.time_since_epoch().count(),
            mean(&Traffic::transmit_bytes, &Traffic::traffic_exact),
            mean(&Traffic::receive_bytes, &Traffic::traffic_exact), mean(&Traffic::wait_ticks, &Traffic::wait_exact)});
    }
    return steps;
}

Value::List plots_of(const Diagnosis& diagnosis, History& history) {
    constexpr std::size_t most_plots = 40;
    Value::List plots;
    std::set<PortId> done;
    for (const Finding& finding : diagnosis.findings) {
        for (const End& end : finding.places.empty() ? Place() : finding.places[0]) {
            const PortId id = end.device.empty() ? PortId{.guid = end.guid, .number = end.port.value_or(0)}
                                                 : PortId{host_name(), end.device, {}, end.port.value_or(0)};
            if (plots.size() == most_plots || !done.insert(id).second) continue;
            const std::vector<Traffic> series = history.series(id).or_throw();
            if (series.empty()) continue;
            const auto error_step = [](const auto& step) {
                return Value::List{step.first.time_since_epoch().count(), step.second};
            };
            plots.emplace_back(Record{{"title", to_string(end)},
                                      {"steps", steps_of(series)},
                                      {"errors", Value::list_of(history.error_series(id).or_throw(), error_step)}});
        }
    }
    return plots;
}

}  // namespace

std::string html_page(const Snapshot& snapshot, const Diagnosis& diagnosis, const std::string& summary,
                      History* history) {
    Value::List nodes;
    Value::List ports;
    const std::map<PortId, std::string> errors = errors_by_port(snapshot);
    for (const FabricSnapshot& fabric : snapshot.fabrics)
        add_fabric(fabric.topology, snapshot.names, errors, nodes, ports);
    for (const Activity& each : snapshot.activity) {
        const LocalPort* port = each.port.local.get();
        if (port == nullptr) continue;
        ports.emplace_back(Value::List{nodes.size(),
                                       port->number,
                                       if_unicast(port->usable_lid()),
                                       name_of(port->state),
                                       each.port.rate.known() ? to_string(each.port.rate) : "",
                                       {},
                                       {},
                                       errors.contains(each.port.id) ? errors.at(each.port.id) : ""});
        nodes.emplace_back(Value::List{each.port.facts.node_guid, each.port.facts.name, 0, true});
    }
    const Record data{
        {"summary", summary},
        {"host", host_name()},
        {"time", wall_now()},
        {"findings", Value::list_of(diagnosis.findings, [](const Finding& finding) { return record_of(finding); })},
        {"checked", Value::list_of(diagnosis.checked)},
        {"not_checked", Value::list_of(diagnosis.not_checked,
                                       [](const auto& each) { return Value::List{each.first, each.second.text}; })},
        {"nodes", std::move(nodes)},
        {"ports", std::move(ports)},
        {"plots", history == nullptr ? Value::List() : plots_of(diagnosis, *history)}};

    // Without a '<', no text from the fabric can end the element that holds it.
    constexpr std::string_view mark = "{\"data\":0}";
    const std::size_t at = page_template.find(mark);
    std::string page(page_template.substr(0, at));
    for (const char c : to_json(data, JsonLayout::one_line)) {
        if (c == '<') {
            page += "\\u003c";
        } else {
            page += c;
        }
    }
    return page.append(page_template.substr(at + mark.size()));
}

}  // namespace diag

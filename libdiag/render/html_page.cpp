#include "render/html_page.hpp"

#include <fmt/format.h>

#include "analysis/tiers.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "render/coverage_report.hpp"
#include "render/finding_records.hpp"

namespace diag {
namespace {

constexpr std::string_view page_template =
#include "html_page.inc"
    ;

std::string_view state_on_page(const Port& port) {
    if (port.is_disabled()) return "DISABLED";
    return port.info ? name_of(port.info->state()) : "";
}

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
            ports.emplace_back(Value::List{first + index, number, if_unicast(node.lid(number)), state_on_page(port),
                                           port.is_linked() && port.rate.known() ? to_string(port.rate) : "",
                                           port.peer ? Value(first + port.peer->node) : Value(),
                                           port.peer ? Value(port.peer->port) : Value(),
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

Value::List plots_of(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    const auto in_ms = [](WallTime time) { return time.time_since_epoch().count(); };
    const auto step_of = [&](const Timeline::Step& step) {
        return Value::List{in_ms(step.from), in_ms(step.to), step.transmit, step.receive, step.wait};
    };
    const auto errors_of = [&](const Timeline::Errors& errors) {
        return Value::List{in_ms(errors.time), errors.amount};
    };

    Value::List plots;
    for (const auto& [id, end] : ports_to_look_at(snapshot, diagnosis)) {
        const auto timeline = std::ranges::find(snapshot.timelines, id, &Timeline::port);
        if (timeline == snapshot.timelines.end()) continue;
        plots.emplace_back(Record{{"title", to_string(end)},
                                  {"steps", Value::list_of(timeline->steps, step_of)},
                                  {"errors", Value::list_of(timeline->errors, errors_of)},
                                  {"light", Value::list_of(timeline->light, [&](const Timeline::Light& light) {
                                       return Value::List{in_ms(light.time), light.receive_mw};
                                   })}});
    }
    return plots;
}

}  // namespace

std::string html_page(const Snapshot& snapshot, const Diagnosis& diagnosis, const std::string& summary,
                      std::optional<seconds> reload_every) {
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

    Record data{
        {"summary", summary},
        {"host", snapshot.host_name},
        {"time", snapshot.time},
        {"findings", Value::list_of(diagnosis.findings, [](const Finding& finding) { return record_of(finding); })},
        {"partly_judged",
         Value::list_of(partial_coverage(diagnosis), [](const CoverageLine& line) { return line.text; })},
        {"coverage",
         Value::list_of(diagnosis.coverage,
                        [](const Coverage& each) { return Value::List{each.check->name, coverage_text(each)}; })},
        {"gaps", Value::list_of(diagnosis.unknowns, [](const Problem& gap) { return gap.error.message; })},
        {"reload_seconds", reload_every ? Value(reload_every->count()) : Value()},
        {"plots", plots_of(snapshot, diagnosis)}};
    data.push_back({"nodes", std::move(nodes)});
    data.push_back({"ports", std::move(ports)});

    // Without a '<', no text from the fabric can end the element that holds it.
    constexpr std::string_view mark = "{\"data\":0}";
    const std::size_t at = page_template.find(mark);
    std::string page(page_template.substr(0, at));
    for (const char c : to_json(std::move(data), JsonLayout::one_line)) {
        if (c == '<') {
            page += "\\u003c";
        } else {
            page += c;
        }
    }
    return page.append(page_template.substr(at + mark.size()));
}

}  // namespace diag

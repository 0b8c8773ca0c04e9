#include "ibtop/view.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "render/chart.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

std::string end_name(const std::string& name, Panel panel, PortNumber port, std::size_t width = SIZE_MAX) {
    const std::string label = label_of(panel, port);
    const std::string number = fmt::format(":{}{}", port, label.empty() ? "" : " [" + label + "]");
    width = std::max(width, number.size() + 4);
    return (name.size() + number.size() > width ? name.substr(0, width - number.size() - 1) + "~" : name) + number;
}

std::string figure_text(const PortFigures& figures, Figure figure) {
    const auto value = figures[figure];
    if (!value) return "";
    if (figure == Figure::share || figure == Figure::paused || figure == Figure::pausing)
        return fmt::format("{:.0f}%", *value * 100);
    if (figure == Figure::errors) return fmt::format("{:.0f}", *value);
    if (figure == Figure::transmit || figure == Figure::receive) return with_prefix(*value, "B/s");
    const bool in_packets = figure == Figure::transmit_packets || figure == Figure::receive_packets;
    return with_prefix(std::round(*value), in_packets ? "pkt/s" : "");
}

std::string state_text(const PortSample& port) {
    if (!port.up) return "down";
    if (port.outcome != PortSample::Outcome::read) return "silent";
    const auto is_stuck = [&](const CounterSpec& spec) {
        return spec.counts_errors() && port.counters[spec.id].value_or(Reading{}).saturated();
    };
    return std::ranges::any_of(all_counters(), is_stuck) ? "saturated" : "";
}

std::vector<std::string> lines_of(const std::string& text) {
    std::vector<std::string> lines;
    for (const std::string_view line : split(text, '\n')) lines.emplace_back(line);
    lines.pop_back();
    return lines;
}

void describe_end(const PortFigures& figures, unsigned chart_height, std::vector<std::string>& lines) {
    const PortSample& port = figures.port;
    lines.push_back(printable(fmt::format(
        "{}  {}{}  {}  {}", end_name(port.facts.name, port.facts.panel, port.id.number), to_string(port.facts.guid),
        port.facts.lid.is_unicast() ? fmt::format("  LID {}", port.facts.lid.value) : "",
        port.rate.known() ? to_string(port.rate) : "", state_text(port))));

    const std::array<Figure, 4> shown = figures.remembered();
    const std::array<const char*, 4> titles{"sent", "received", shown[2] == Figure::wait ? "wait/s" : "resent/s",
                                            "errors"};
    for (std::size_t at = 0; at < shown.size(); ++at) {
        std::vector<std::optional<double>> values;
        values.reserve(figures.past.size());
        for (const auto& step : figures.past)
            values.push_back(std::isnan(step.at(at)) ? std::nullopt : std::optional<double>(step.at(at)));
        std::string label = fmt::format("{:<8} {:>10}", titles.at(at), figure_text(figures, shown.at(at)));
        for (const std::string& bars :
             bar_chart(values, std::ranges::max(values).value_or(0), chart_height, terminal_has_utf8()))
            lines.push_back(fmt::format("{:<19} {}", std::exchange(label, ""), bars));
    }

    std::vector<std::string> errors;
    errors.reserve(figures.new_errors.size());
    for (const auto& [name, count] : figures.new_errors)
        errors.push_back(fmt::format("{} +{}", printable(name), count));
    lines.push_back("new errors: " + (errors.empty() ? "none" : join(errors, ", ")));
    lines.emplace_back();
}

}  // namespace

std::vector<const PortFigures*> TopView::rows() const {
    const std::string wanted = lower_case(filter);
    std::vector<const PortFigures*> found;
    for (const auto& [id, figures] : monitor_.ports()) {
        const PortFacts& facts = figures.port.facts;

        if (wanted.empty() ||
            lower_case(end_name(facts.name, facts.panel, id.number) + " " +
                       end_name(facts.peer_name, facts.peer_panel, facts.peer_port) + " " + to_string(facts.guid))
                    .find(wanted) != std::string::npos)
            found.push_back(&figures);
    }

    if (sort == "name") {
        std::ranges::stable_sort(found, natural_less,
                                 [](const PortFigures* row) -> const std::string& { return row->port.facts.name; });
        return found;
    }

    std::vector<Figure> keys{Figure::transmit, Figure::receive, Figure::transmit_packets, Figure::receive_packets};
    if (sort == "share") keys = {Figure::share};
    if (sort == "wait") keys = {Figure::wait, Figure::notifications, Figure::paused, Figure::pausing};
    if (sort == "errors") keys = {Figure::errors, Figure::retransmissions, Figure::drops};
    std::ranges::stable_sort(found, std::greater(), [&](const PortFigures* row) {
        double sum = 0;
        for (const Figure key : keys) sum += (*row)[key].value_or(0);
        return sum;
    });
    return found;
}

std::string TopView::heading(std::size_t shown) const {
    const Sample& sample = monitor_.last();
    const std::vector<const PortFigures*> matching = rows();
    const auto silent = std::ranges::count_if(
        matching, [](const PortFigures* row) { return row->port.outcome != PortSample::Outcome::read; });
    const auto erring =
        std::ranges::count_if(matching, [](const PortFigures* row) { return !row->new_errors.empty(); });
    return fmt::format("{}  {} of {} ports  {} with new errors{}  by {}", to_local_string(sample.time).substr(11),
                       shown, sample.ports.size(), erring, silent == 0 ? "" : fmt::format("  {} silent", silent), sort);
}

std::vector<std::string> TopView::table(std::span<const PortFigures* const> rows, std::size_t width) const {
    std::vector<std::string> headings{"PORT", ">SENT", ">RECEIVED", ">LINK"};
    std::vector<Figure> columns{Figure::share};
    for (const auto& [heading, figure] : {std::pair{">WAIT/s", Figure::wait},
                                          {">ERRORS", Figure::errors},
                                          {">RESENT/s", Figure::retransmissions},
                                          {">CNP/s", Figure::notifications},
                                          {">DROP/s", Figure::drops},
                                          {">PAUSED", Figure::paused},
                                          {">PAUSING", Figure::pausing}}) {
        const auto has_it = [&, wanted = figure](const auto& entry) { return entry.second[wanted].has_value(); };
        if (figure != Figure::errors && std::ranges::none_of(monitor_.ports(), has_it)) continue;
        headings.emplace_back(heading);
        columns.push_back(figure);
    }

    const std::size_t figures_width = 24 + (9 * columns.size());
    const std::size_t name_width =
        std::max<std::size_t>((std::max(width, figures_width) - figures_width) / (fabric_ ? 2 : 1), 12);
    headings.emplace_back(fabric_ ? "CABLED TO" : "NETDEV");

    Table table(headings);
    for (const PortFigures* row : rows) {
        const PortSample& port = row->port;
        std::vector<std::string> cells{
            end_name(fabric_ ? port.facts.name : port.id.device, port.facts.panel, port.id.number, name_width),
            figure_text(*row, row->remembered()[0]), figure_text(*row, row->remembered()[1])};
        for (const Figure figure : columns) cells.push_back(figure_text(*row, figure));
        const std::string state = state_text(port);
        cells.push_back((state.empty() ? "" : "(" + state + ") ") +
                        (port.facts.peer_guid
                             ? end_name(port.facts.peer_name, port.facts.peer_panel, port.facts.peer_port, name_width)
                             : port.netdev));
        table.add(std::move(cells));
    }
    return lines_of(table.text());
}

std::vector<std::string> TopView::details(const PortId& id, std::size_t height) const {
    const auto near = monitor_.ports().find(id);
    if (near == monitor_.ports().end()) return {"This port has no link any more."};
    const auto far =
        monitor_.ports().find({.guid = near->second.port.facts.peer_guid, .number = near->second.port.facts.peer_port});
    const auto chart_height =
        static_cast<unsigned>(std::clamp<std::size_t>(height / (far == monitor_.ports().end() ? 5 : 11), 1, 4));
    std::vector<std::string> lines;
    describe_end(near->second, chart_height, lines);
    if (far != monitor_.ports().end()) describe_end(far->second, chart_height, lines);
    return lines;
}

}  // namespace diag::cli

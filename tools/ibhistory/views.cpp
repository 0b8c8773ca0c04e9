#include "ibhistory/views.hpp"

#include <fmt/format.h>

#include "analysis/congestion.hpp"
#include "cli/terminal.hpp"
#include "core/text.hpp"
#include "render/chart.hpp"
#include "render/records.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

std::string end_name(const std::string& name, Guid guid, Panel panel, PortNumber port) {
    return fmt::format("{} port {}", name.empty() ? to_string(guid) : name, port_text(panel, port));
}
std::string near_end(const PortAtTime& port) {
    return end_name(port.facts.name, port.facts.guid, port.facts.panel, port.id.number);
}
std::string far_end(const PortFacts& facts) {
    return facts.peer_guid ? end_name(facts.peer_name, facts.peer_guid, facts.peer_panel, facts.peer_port) : "";
}
std::string guid_text(const PortAtTime& port) { return port.facts.guid ? to_string(port.facts.guid) : ""; }

std::string rate_text(std::optional<double> rate, std::string_view unit, bool exact) {
    return rate ? (exact ? "" : ">=") + with_prefix(*rate, unit) : "";
}

Record record_of(const Traffic& traffic) {
    return diag::record_of(traffic.port.id, traffic.port.facts) +
           Record{{"from", traffic.from},
                  {"to", traffic.to},
                  {"seconds", traffic.seconds},
                  {"transmit_bytes", traffic.transmit_bytes},
                  {"receive_bytes", traffic.receive_bytes},
                  {"transmit_packets", traffic.transmit_packets},
                  {"receive_packets", traffic.receive_packets},
                  {"transmit_wait_ticks", traffic.wait_ticks},
                  {"transmit_bytes_per_second", traffic.per_second(traffic.transmit_bytes)},
                  {"receive_bytes_per_second", traffic.per_second(traffic.receive_bytes)},
                  {"transmit_wait_ticks_per_second", traffic.per_second(traffic.wait_ticks)},
                  {"share_of_link_rate", traffic.share_of_link_rate()},
                  {"traffic_exact", traffic.traffic_exact},
                  {"wait_exact", traffic.wait_exact}};
}

Record record_of(const ErrorGrowth& growth) {
    return diag::record_of(growth.port.id, growth.port.facts) +
           Record{{"counter", growth.counter},     {"growth", unless_zero(growth.amount)},
                  {"saturated", growth.saturated}, {"exact", !growth.saturated && !growth.reset},
                  {"first", growth.first},         {"last", growth.last}};
}

std::string detail_of(const HistoryEvent& event) {
    const PortFacts& now = event.port.facts;
    if (event.count) return "the link went down " + counted(*event.count, "time");
    if (event.kind == "replaced") return "its module has another serial number";
    if (event.kind == "recabled") return "was cabled to " + far_end(*event.before);
    if (event.kind == "lid") return fmt::format("LID {} became {}", event.before->lid.value, now.lid.value);
    if (event.kind == "rate") return fmt::format("{:g} Gb/s became {:g}", event.before->rate_gbps, now.rate_gbps);
    return event.counters.size() > 3 ? fmt::format("{} counters", event.counters.size()) : join(event.counters, ", ");
}

Record record_of(const HistoryEvent& event) {
    return Record{{"time", event.time}, {"event", event.kind}} + diag::record_of(event.port.id, event.port.facts) +
           Record{{"counters", event.counters.empty() ? Value() : Value::list_of(event.counters)},
                  {"count", event.count},
                  {"detail", unless_empty(detail_of(event))}};
}

Record record_of(const CableTrend& trend) {
    return diag::record_of(trend.port.id, trend.port.facts) + Record{{"serial", unless_empty(trend.serial)},
                                                                     {"figure", trend.figure},
                                                                     {"lane", trend.lane},
                                                                     {"first", trend.first},
                                                                     {"last", trend.last},
                                                                     {"db_per_day", trend.db_per_day},
                                                                     {"limit", trend.limit},
                                                                     {"crosses_limit", trend.crossing}};
}

template <class Item>
View view_of(std::span<const Item> shown, std::size_t total, Table table, const char* if_empty, const auto& cells_of) {
    View view{{}, record_of(Item{}), {}};
    for (const Item& item : shown) {
        view.records.push_back(record_of(item));
        table.add(cells_of(item));
    }
    view.text = table.empty() ? fmt::format("{}\n", if_empty) : table.text();
    if (total > shown.size()) view.text += fmt::format("({} more; --top shows them)\n", total - shown.size());
    return view;
}

// The ports for which `weight` is above 0 or unknown for a saturated counter, heaviest first.
View traffic_view(std::vector<Traffic>& all, std::size_t most, const char* if_empty, const auto& weight,
                  bool Traffic::* exact) {
    std::erase_if(all, [&](const Traffic& traffic) { return weight(traffic) <= 0 && traffic.*exact; });
    std::ranges::stable_sort(all, std::greater(), weight);
    const Table table({"PORT", "GUID", ">TRANSMIT", ">RECEIVE", ">OF LINK", ">WAIT", "CABLED TO"});
    return view_of<Traffic>(
        std::span(all).first(std::min(most, all.size())), all.size(), table, if_empty, [](const Traffic& traffic) {
            const auto share = traffic.share_of_link_rate();
            return std::vector{near_end(traffic.port),
                               guid_text(traffic.port),
                               rate_text(traffic.per_second(traffic.transmit_bytes), "B/s", traffic.traffic_exact),
                               rate_text(traffic.per_second(traffic.receive_bytes), "B/s", traffic.traffic_exact),
                               share ? fmt::format("{}{:.1f}%", traffic.traffic_exact ? "" : ">=", *share * 100) : "",
                               rate_text(traffic.per_second(traffic.wait_ticks), "ticks/s", traffic.wait_exact),
                               far_end(traffic.port.facts)};
        });
}

// For each port that waits at least a tenth as long as the worst, in words.
std::map<PortId, std::string> roots_of_waiting(const std::vector<Traffic>& all) {
    std::vector<PortLoad> loads;
    double worst = 1;
    for (const Traffic& traffic : all) {
        const double gbps = traffic.port.facts.rate_gbps;
        loads.push_back({&traffic.port.id, &traffic.port.facts, traffic.per_second(traffic.wait_ticks).value_or(0),
                         gbps > 0 ? traffic.per_second(traffic.transmit_bytes).value_or(0) * 8 / (gbps * 1e9) : 0});
        worst = std::max(worst, loads.back().wait);
    }

    std::map<PortId, std::string> roots;
    for (const Jam& jam : trace_congestion(loads, worst / 10)) {
        const PortAtTime& root = all[jam.root].port;
        const std::string words =
            jam.kind == Jam::Root::slow_host
                ? "the slow receiver " + root.facts.peer_name
                : fmt::format("the {}link from {}", jam.kind == Jam::Root::full_link ? "overloaded " : "",
                              near_end(root));
        roots[root.id] = words;
        for (const std::size_t victim : jam.victims) roots[all[victim].port.id] = words;
    }
    return roots;
}

// Spreads each step's amount evenly over its time. Columns follow elapsed time, so a clock that was set does no harm.
std::string draw(const std::vector<Traffic>& steps, const char* title, std::string_view unit,
                 std::optional<std::uint64_t> Traffic::* amount, bool Traffic::* exact) {
    constexpr std::size_t width = 64;
    double whole = 0;
    for (const Traffic& step : steps) whole += step.seconds;

    std::vector<double> amounts(width);
    std::vector<double> covered(width);
    std::string marks(width, ' ');
    double start = 0;
    for (const Traffic& step : steps) {
        const double end = start + (step.seconds / whole * width);
        for (auto column = static_cast<std::size_t>(start);
             step.*amount && column < width && static_cast<double>(column) < end; ++column) {
            const double overlap =
                std::min(end, static_cast<double>(column + 1)) - std::max(start, static_cast<double>(column));
            amounts[column] += overlap * *step.per_second(step.*amount);
            covered[column] += overlap;
            if (!(step.*exact)) marks[column] = '?';
        }
        start = end;
    }

    std::vector<std::optional<double>> rates(width);
    for (std::size_t column = 0; column < width; ++column) {
        if (covered[column] > 0) rates[column] = amounts[column] / covered[column];
    }
    const std::optional<double> top = std::ranges::max(rates);
    if (!top) return "";

    std::string text = fmt::format("\n{}\n", title);
    std::string label = with_prefix(*top, unit);
    for (const std::string& line : bar_chart(rates, *top, 5, terminal_has_utf8()))
        text += fmt::format("{:>14} |{}\n", std::exchange(label, ""), line);
    if (!trim(marks).empty()) text += fmt::format("{:>14}  {}\n", "at least", marks);
    return text;
}

}  // namespace

View busy_view(History& history, std::size_t most) {
    const auto weight = [](const Traffic& traffic) {
        // Some drivers count packets and no bytes.
        const auto bytes = std::max(traffic.transmit_bytes, traffic.receive_bytes);
        return traffic.per_second(bytes ? bytes : std::max(traffic.transmit_packets, traffic.receive_packets))
            .value_or(0);
    };
    std::vector<Traffic> all = history.traffic().or_throw();
    return traffic_view(all, most, "No port has two samples with traffic between them.", weight,
                        &Traffic::traffic_exact);
}

View congested_view(History& history, std::size_t most) {
    const auto weight = [](const Traffic& traffic) { return traffic.per_second(traffic.wait_ticks).value_or(0); };
    std::vector<Traffic> all = history.traffic().or_throw();
    const std::map<PortId, std::string> roots = roots_of_waiting(all);
    View view = traffic_view(all, most, "No port was seen waiting to send.", weight, &Traffic::wait_exact);
    view.pattern.push_back({"root", {}});
    std::map<std::string, std::size_t> victims;
    for (std::size_t at = 0; at < view.records.size(); ++at) {
        const auto root = roots.find(all[at].port.id);
        view.records[at].push_back({"root", root == roots.end() ? Value() : Value(root->second)});
        if (root != roots.end()) ++victims[root->second];
    }
    for (const auto& [root, count] : victims) {
        if (count > 1) view.text += printable(fmt::format("{} of these wait because of {}.", count, root)) + "\n";
    }
    return view;
}

static View growth_view(const std::vector<ErrorGrowth>& all, std::size_t most, const char* if_empty) {
    const Table table({"PORT", "GUID", "COUNTER", ">GREW BY", "LAST", "CABLED TO"});
    return view_of(
        std::span(all).first(std::min(most, all.size())), all.size(), table, if_empty, [](const ErrorGrowth& growth) {
            const std::string amount = fmt::format("{}{}", growth.saturated || growth.reset ? ">=" : "", growth.amount);
            return std::vector{near_end(growth.port),
                               guid_text(growth.port),
                               growth.counter + (growth.saturated ? " (saturated)" : ""),
                               growth.amount == 0 ? "unknown" : amount,
                               growth.last ? to_local_string(*growth.last) : "",
                               far_end(growth.port.facts)};
        });
}

View errors_view(History& history, std::size_t most) {
    return growth_view(history.errors().or_throw(), most, "No error counter grew.");
}

View pauses_view(History& history, std::size_t most) {
    return growth_view(history.errors(Trouble::flow_control).or_throw(), most,
                       "No RoCE port that counts pauses or discards had any.");
}

View cables_view(History& history, std::size_t most) {
    const auto [judged, all] = history.cable_trends().or_throw();
    const Table table({"PORT", "SERIAL", "WHAT", ">WAS", ">IS", ">LIMIT", "AT THE LIMIT", "CABLED TO"});
    View view = view_of(std::span(all).first(std::min(most, all.size())), all.size(), table,
                        judged == 0 ? "Not known yet." : "No cable is getting worse.", [](const CableTrend& trend) {
                            const auto text = [&](std::optional<double> value) {
                                if (!value) return std::string();
                                return trend.lane ? fmt::format("{:.1f} dBm", *value) : fmt::format("{:.0e}", *value);
                            };
                            const std::string what =
                                trend.lane
                                    ? fmt::format("light {}, lane {}",
                                                  trend.figure == "receive_dbm" ? "received" : "sent", *trend.lane)
                                    : "raw BER";
                            return std::vector{near_end(trend.port),
                                               trend.serial,
                                               what,
                                               text(trend.first),
                                               text(trend.last),
                                               text(trend.limit),
                                               trend.crossing ? to_local_string(*trend.crossing).substr(0, 10) : "",
                                               far_end(trend.port.facts)};
                        });

    if (judged == 0)
        view.lacks = {Cause::not_found, "no cable has the eight readings in that time that a trend needs",
                      "ibcollect --cables takes them"};
    return view;
}

View events_view(History& history, std::size_t most) {
    const std::vector<HistoryEvent> all = history.events().or_throw();
    const Table table({"TIME", "EVENT", "PORT", "GUID", "CABLED TO", "DETAIL"});
    return view_of(std::span(all).last(std::min(most, all.size())), all.size(), table, "No events.",
                   [](const HistoryEvent& event) {
                       return std::vector{to_local_string(event.time), event.kind,
                                          near_end(event.port),        guid_text(event.port),
                                          far_end(event.port.facts),   detail_of(event)};
                   });
}

View port_view(History& history, std::size_t most) {
    const std::vector<PortAtTime> ports = history.ports();
    if (ports.size() != 1) {
        std::vector<std::string> names;
        for (const PortAtTime& port : std::span(ports).first(std::min<std::size_t>(ports.size(), 6)))
            names.push_back(near_end(port) + " " + guid_text(port));
        fail({Cause::usage,
              fmt::format("{} ports match: {}{}", ports.size(), join(names, ", "),
                          ports.size() > names.size() ? ", ..." : ""),
              "Name one, as in: ibhistory port leaf07 12"});
    }

    const std::vector<Traffic> steps = history.series(ports[0].id).or_throw();
    View view{{}, record_of(Traffic{}), {}};
    for (const Traffic& step : steps) view.records.push_back(record_of(step));

    const std::string peer = far_end(ports[0].facts);
    view.text = printable(near_end(ports[0]) + (peer.empty() ? "" : ", cabled to " + peer)) + "\n";
    if (steps.empty()) {
        view.text += "It has fewer than two samples in this time.\n";
    } else {
        const bool bytes = steps.back().transmit_bytes.has_value();
        const std::string_view unit = bytes ? "B/s" : "packets/s";
        view.text += draw(steps, "Transmitted", unit, bytes ? &Traffic::transmit_bytes : &Traffic::transmit_packets,
                          &Traffic::traffic_exact) +
                     draw(steps, "Received", unit, bytes ? &Traffic::receive_bytes : &Traffic::receive_packets,
                          &Traffic::traffic_exact) +
                     draw(steps, "Waiting to send", "ticks/s", &Traffic::wait_ticks, &Traffic::wait_exact) +
                     fmt::format("{:16}{:32}{:>32}\n", "", to_local_string(steps.front().from),
                                 to_local_string(steps.back().to));
    }
    view.text += "\n" + errors_view(history, most).text + "\n" + events_view(history, most).text;
    return view;
}

}  // namespace diag::cli

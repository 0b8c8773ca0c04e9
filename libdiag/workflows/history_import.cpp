#include "workflows/history_import.hpp"

#include "analysis/congestion.hpp"
#include "core/text.hpp"
#include "workflows/snapshot_builder.hpp"

namespace diag {
namespace {

// At most 300 steps, each the mean of those that it stands for.
std::vector<Timeline::Step> steps_of(const std::vector<Traffic>& series) {
    std::vector<Timeline::Step> steps;
    const std::size_t stride = (series.size() / 300) + 1;
    for (std::size_t at = 0; at < series.size(); at += stride) {
        const auto part = std::span(series).subspan(at, std::min(stride, series.size() - at));
        const auto mean = [&](std::optional<std::uint64_t> Traffic::* amount,
                              bool Traffic::* exact) -> std::optional<double> {
            double sum = 0;
            double span = 0;
            for (const Traffic& step : part) {
                if (!(step.*amount) || !(step.*exact)) continue;
                sum += static_cast<double>(*(step.*amount));
                span += step.seconds;
            }
            return span > 0 ? std::optional(sum / span) : std::nullopt;
        };
        steps.push_back({part.front().from, part.back().to, mean(&Traffic::transmit_bytes, &Traffic::traffic_exact),
                         mean(&Traffic::receive_bytes, &Traffic::traffic_exact),
                         mean(&Traffic::wait_ticks, &Traffic::wait_exact)});
    }
    return steps;
}

// What a history saw at each port, for each cable that the port has had.
class PastActivity {
public:
    explicit PastActivity(milliseconds span) : span_(std::chrono::duration<double>(span).count()) {}

    Activity& at(const PortAtTime& port) {
        const Activity fresh{.port = {port.id, port.facts}, .seconds = span_, .from_history = true};
        return all.try_emplace({port.id, port.facts.peer()}, fresh).first->second;
    }

    std::map<std::pair<PortId, PortId>, Activity> all;

private:
    double span_;
};

using Cabling = std::map<PortId, PortId>;

void add_errors(PastActivity& past, History& history) {
    for (const Trouble kind : {Trouble::errors, Trouble::flow_control}) {
        for (const ErrorGrowth& growth : history.errors(kind).or_throw())
            past.at(growth.port).add_growth(growth.counter, growth.amount);
    }
}

// A link that was disabled did not flap.
bool was_disabled(const Vanished& port, const std::vector<Change>& changes) {
    return std::ranges::any_of(changes, [&](const Change& change) {
        return change.kind == Change::Kind::disabled && (change.port == port.id || change.port == port.facts.peer()) &&
               std::chrono::abs(change.time - port.since) <= std::chrono::minutes(2);
    });
}

// Counts the links that went down and came back, and returns the fabric's ports that were away at the last sample.
std::vector<Vanished> add_outages(PastActivity& past, History& history, const Cabling& now,
                                  const std::vector<Change>& changes) {
    std::map<PortId, Vanished> away;
    std::set<PortId> down;
    for (const HistoryEvent& event : history.events().or_throw()) {
        const PortId& id = event.port.id;
        if (event.kind == "down") down.insert(id);
        if (event.kind == "down" || event.kind == "silent") away.insert({id, {id, event.port.facts, event.time}});
        if (event.kind != "up" && event.kind != "answering") continue;

        if (down.erase(id) != 0 && away.at(id).facts.peer() == event.port.facts.peer() &&
            !was_disabled(away.at(id), changes))
            ++past.at(event.port).times_down;
        away.erase(id);
    }

    std::vector<Vanished> vanished;
    for (const auto& [id, port] : away) {
        const bool is_back = port.facts.peer_guid && down.contains(id) && now.contains(id);
        if (is_back && !was_disabled(port, changes)) ++past.at({id, port.facts}).times_down;
        if (!id.is_local()) vanished.push_back(port);
    }
    return vanished;
}

std::vector<Vanished> last_seen_ports(const std::vector<Traffic>& all, const std::vector<Vanished>& away,
                                      const Cabling& now) {
    // A port has one entry for each cable that it has had.
    std::map<PortId, const Traffic*> latest;
    for (const Traffic& traffic : all) {
        if (traffic.port.id.is_local() || now.contains(traffic.port.id)) continue;

        const Traffic*& known = latest[traffic.port.id];
        if (known == nullptr || known->to < traffic.to) known = &traffic;
    }
    for (const Vanished& port : away) latest.erase(port.id);

    std::vector<Vanished> ports;
    for (const auto& [id, traffic] : latest)
        ports.push_back({.id = id, .facts = traffic->port.facts, .since = traffic->to, .was_still_up = true});
    return ports;
}

// The counters of a job or of a saved fabric may cover only some links, and a saved one may be older than the history.
void keep_those_gone(std::vector<Vanished>& ports, const Snapshot& snapshot) {
    std::set<PortId> linked;
    for (const FabricSnapshot& fabric : snapshot.fabrics) {
        const Topology& topology = fabric.topology;
        for (NodeIndex node = 0; node < topology.nodes.size(); ++node) {
            for (PortNumber number = 1; number <= topology.nodes[node].port_count(); ++number) {
                if (topology.port({node, number}).is_linked()) linked.insert(id_of(topology, {node, number}));
            }
        }
    }
    std::erase_if(ports, [&](const Vanished& port) { return port.since > snapshot.time || linked.contains(port.id); });
}

// A quiet port is left out if it was also read just now: that reading stands for it.
void add_traffic(PastActivity& past, const std::vector<Traffic>& all, const Cabling& now) {
    for (const Traffic& traffic : all) {
        const bool is_quiet = traffic.wait_ticks.value_or(0) == 0 && traffic.share_of_link_rate() < full_share &&
                              !past.all.contains({traffic.port.id, traffic.port.facts.peer()});
        if ((is_quiet && !now.empty()) || traffic.seconds <= 0) continue;

        Activity& activity = past.at(traffic.port);
        activity.seconds = traffic.seconds;
        activity.growth[static_cast<std::size_t>(Counter::xmit_wait)] = Growth{traffic.wait_ticks.value_or(0)};
        if (traffic.transmit_bytes)
            activity.growth[static_cast<std::size_t>(Counter::xmit_data)] = Growth{*traffic.transmit_bytes};
    }
}

// For each port that has a link now, or else for each of the history's. A history may know a port as a local one or
// from the fabric, and either end of a cable will do.
std::vector<double> seconds_by_port(const std::vector<const PortSample*>& present, const std::vector<Traffic>& all) {
    std::vector<double> spans;
    std::map<PortId, double> known;
    for (const Traffic& traffic : all) {
        known[traffic.port.id] = traffic.seconds;
        if (const Guid guid = traffic.port.facts.guid)
            known.try_emplace({.guid = guid, .number = traffic.port.id.number}, traffic.seconds);
        if (present.empty()) spans.push_back(traffic.seconds);
    }

    for (const PortSample* each : present) {
        const PortSample& port = *each;
        if (port.up)
            spans.push_back(std::max({known[port.id], known[{.guid = port.facts.guid, .number = port.id.number}],
                                      known[port.facts.peer()]}));
    }
    return spans;
}

HistoryCoverage coverage_of(std::vector<double> spans, milliseconds asked) {
    HistoryCoverage coverage{.asked_seconds = std::chrono::duration<double>(asked).count(), .ports = spans.size()};
    if (spans.empty()) return coverage;

    std::ranges::sort(spans);
    coverage.covered_seconds = std::min(spans[spans.size() / 2], coverage.asked_seconds);
    coverage.short_ports =
        static_cast<std::uint64_t>(std::ranges::lower_bound(spans, coverage.asked_seconds / 2) - spans.begin());
    return coverage;
}

// The job's adapters are those that it has now, and those that had its hosts' names.
void add_past_routes(FabricSnapshot& fabric, const Snapshot& snapshot, History& history) {
    const Topology& topology = fabric.topology;
    PastCabling today;
    for (NodeIndex node = 0; node < topology.nodes.size(); ++node) {
        for (PortNumber number = 1; number <= topology.nodes[node].port_count(); ++number) {
            if (!topology.port({node, number}).peer) continue;

            const PortSample port = describe_fabric_port(topology, {node, number}, snapshot.names);
            today.add(port.id, port.facts);
        }
    }

    std::set<Guid> members;
    for (const PortRef at : fabric.ports_of_job()) members.insert(id_of(topology, at).guid);

    const HostNamer namer(snapshot.host_pattern);
    std::set<std::string> hosts;
    for (const std::string& name : fabric.job) hosts.insert(lower_case(host_in_name(name)));
    for (const auto& [id, facts] : history.ports()) {
        if (id.guid && facts.node_type != NodeType::switch_node &&
            hosts.contains(lower_case(namer.host_in(facts.name))))
            members.insert(id.guid);
    }

    const std::set<PortId> ports = ports_on_possible_routes(history.cabling(std::move(today)).or_throw(), members);
    fabric.past_job_ports.assign(ports.begin(), ports.end());
}

}  // namespace

void Past::add(const PortSample& port, const NamedCounter& growth) {
    auto known = std::ranges::find_if(activity, [&](const Activity& each) { return each.port.id == port.id; });
    if (known == activity.end()) {
        activity.push_back(
            {.port = {port.id, port.facts}, .seconds = std::max(coverage.covered_seconds, 1.0), .from_history = true});
        known = activity.end() - 1;
    }
    known->add_growth(growth.name, growth.value);
}

Result<Past> read_past(History& history, milliseconds span, const std::vector<const PortSample*>& present,
                       bool has_whole_fabric) {
    return capture([&] {
        Cabling now;
        for (const PortSample* port : present) now[port->id] = port->facts.peer();
        if (has_whole_fabric && history.fabric_count() > 1 && !now.empty())
            history.keep_fabrics_with([&](const PortId& id) { return now.contains(id); });

        Past past;
        PastActivity seen(std::clamp(history.duration(), milliseconds(1), std::max(span, milliseconds(1))));
        add_errors(seen, history);

        const std::vector<Change> changes = history.changes(ChangesOf::subnet).or_throw();
        past.vanished = add_outages(seen, history, now, changes);
        std::ranges::copy_if(changes, std::back_inserter(past.lost_managers), [](const Change& change) {
            return change.kind == Change::Kind::master_lost || change.kind == Change::Kind::standby_lost;
        });

        const std::vector<Traffic> traffic = history.traffic().or_throw();
        add_traffic(seen, traffic, now);
        past.last_seen = last_seen_ports(traffic, past.vanished, now);
        past.coverage = coverage_of(seconds_by_port(present, traffic), span);

        for (auto& [ends, activity] : seen.all) {
            const auto cable = now.find(ends.first);
            if (cable == now.end() ? has_whole_fabric : cable->second == ends.second)
                past.activity.push_back(std::move(activity));
        }
        return past;
    });
}

Result<void> add_history(Snapshot& snapshot, History& history, milliseconds span) {
    return capture([&] {
        std::vector<const PortSample*> present;
        for (const Activity& each : snapshot.activity) {
            if (!each.from_history) present.push_back(&each.port);
        }

        Past past =
            read_past(history, span, present, std::ranges::any_of(snapshot.fabrics, &FabricSnapshot::whole)).or_throw();
        keep_those_gone(past.last_seen, snapshot);
        std::ranges::move(past.last_seen, std::back_inserter(past.vanished));
        note_vanished(snapshot, past.vanished);
        note_lost_managers(snapshot, past.lost_managers);
        std::ranges::move(past.activity, std::back_inserter(snapshot.activity));
        snapshot.history = past.coverage;

        if (!snapshot.fabrics.empty() && !snapshot.fabrics[0].job.empty())
            add_past_routes(snapshot.fabrics[0], snapshot, history);
    });
}

Result<std::vector<Timeline>> read_timelines(History& history, const std::vector<PortId>& ports, std::size_t most) {
    return capture([&] {
        std::vector<Timeline> timelines;
        auto light = history.weakest_light({ports.begin(), ports.end()}).or_throw();
        for (const PortId& id : ports) {
            if (timelines.size() == most) break;

            const std::vector<Traffic> series = history.series(id).or_throw();
            if (series.empty()) continue;
            Timeline timeline{id, steps_of(series)};
            for (const auto& [time, amount] : history.error_series(id).or_throw())
                timeline.errors.push_back({time, amount});
            for (const auto& [time, dbm] : light[id]) timeline.light.push_back({time, std::pow(10, dbm / 10)});
            timelines.push_back(std::move(timeline));
        }
        return timelines;
    });
}

}  // namespace diag

#include "collect/recall.hpp"
#include "counters/congestion.hpp"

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

}  // namespace

void note_vanished(Topology& topology, const std::vector<Vanished>& ports) {
    std::map<PortId, const Vanished*> by_id;
    for (const Vanished& port : ports) by_id[port.id] = &port;
    std::set<PortId> noted;
    for (const LostLink& link : topology.lost_links)
        noted.insert({id_of(topology, link.at), {.guid = link.peer_guid, .number = link.peer_port}});
    for (const auto& [id, facts, since] : ports) {
        const auto node = facts.node_type == NodeType::switch_node ? topology.find(id.guid) : std::nullopt;
        if (!node || id.number > topology.nodes[*node].port_count() || topology.port({*node, id.number}).is_linked() ||
            !noted.insert(id).second)
            continue;
        noted.insert(facts.peer());
        const auto far = by_id.find(facts.peer());
        const auto far_now = topology.find_port(facts.peer_guid);
        if (far_now && far_now->port != 0 && topology.port(*far_now).peer) continue;  // that adapter has been moved
        topology.lost_links.push_back({{*node, id.number},
                                       far == by_id.end() ? facts.peer_guid : far->second->facts.node_guid,
                                       facts.peer_port,
                                       facts.peer_name,
                                       since,
                                       far != by_id.end() && far->second->facts.node_type == NodeType::switch_node});
    }
}

Result<void> add_history(Snapshot& snapshot, History& history, milliseconds span) {
    return capture([&] {
        std::map<PortId, std::pair<Guid, PortNumber>> cabled_to;
        for (const Activity& each : snapshot.activity)
            cabled_to[each.port.id] = {each.port.facts.peer_guid, each.port.facts.peer_port};
        std::map<std::tuple<PortId, Guid, PortNumber>, Activity> past;
        const auto entry_for = [&](const PortAtTime& port) -> Activity& {
            const Activity fresh{.port = {port.id, port.facts},
                                 .seconds = std::chrono::duration<double>(span).count(),
                                 .from_history = true};
            return past.try_emplace({port.id, port.facts.peer_guid, port.facts.peer_port}, fresh).first->second;
        };
        std::vector<ErrorGrowth> grown = history.errors().or_throw();
        std::ranges::move(history.errors(History::Kind::flow_control).or_throw(), std::back_inserter(grown));
        for (const ErrorGrowth& growth : grown) {
            const auto counter = find_counter(growth.counter);
            if (counter) entry_for(growth.port).growth.at(static_cast<std::size_t>(*counter)) = Growth{growth.amount};
            if (!counter && growth.amount != 0)
                entry_for(growth.port).driver_growth.push_back({growth.counter, growth.amount});
        }
        std::map<PortId, Vanished> away;
        std::set<PortId> down;
        for (const HistoryEvent& event : history.events().or_throw()) {
            const PortId& id = event.port.id;
            if (event.kind == "down") down.insert(id);
            if (event.kind == "down" || event.kind == "silent") away.insert({id, {id, event.port.facts, event.time}});
            if (event.kind != "up" && event.kind != "answering") continue;
            if (down.erase(id) != 0 && away.at(id).facts.peer() == event.port.facts.peer())
                ++entry_for(event.port).times_down;
            away.erase(id);
        }
        std::vector<Vanished> vanished;
        for (const auto& [id, port] : away) {
            // It has come back since the last sample.
            const auto now = cabled_to.find(id);
            if (port.facts.peer_guid && down.contains(id) && now != cabled_to.end())
                ++entry_for({id, port.facts}).times_down;
            vanished.push_back(port);
        }
        for (FabricSnapshot& fabric : snapshot.fabrics) {
            if (fabric.whole) note_vanished(fabric.topology, vanished);
        }
        for (const Traffic& traffic : history.traffic().or_throw()) {
            const bool has_errors =
                past.contains({traffic.port.id, traffic.port.facts.peer_guid, traffic.port.facts.peer_port});
            if ((traffic.wait_ticks.value_or(0) == 0 && !has_errors && traffic.share_of_link_rate() < full_share) ||
                traffic.seconds <= 0)
                continue;
            Activity& activity = entry_for(traffic.port);
            activity.seconds = traffic.seconds;
            activity.growth[static_cast<std::size_t>(Counter::xmit_wait)] = Growth{traffic.wait_ticks.value_or(0)};
            if (traffic.transmit_bytes)
                activity.growth[static_cast<std::size_t>(Counter::xmit_data)] = Growth{*traffic.transmit_bytes};
        }
        const bool only_this_host = std::ranges::none_of(snapshot.fabrics, &FabricSnapshot::whole);
        for (auto& [key, activity] : past) {
            const auto now = cabled_to.find(activity.port.id);
            if (now == cabled_to.end() ? !only_this_host : now->second == std::pair(std::get<1>(key), std::get<2>(key)))
                snapshot.activity.push_back(std::move(activity));
        }
    });
}

Result<void> add_timelines(Snapshot& snapshot, History& history, const std::vector<PortId>& ports) {
    constexpr std::size_t most_timelines = 40;
    return capture([&] {
        auto light = history.weakest_light({ports.begin(), ports.end()}).or_throw();
        for (const PortId& id : ports) {
            if (snapshot.timelines.size() == most_timelines) return;
            const std::vector<Traffic> series = history.series(id).or_throw();
            if (series.empty()) continue;
            Timeline timeline{id, steps_of(series)};
            for (const auto& [time, amount] : history.error_series(id).or_throw())
                timeline.errors.push_back({time, amount});
            for (const auto& [time, dbm] : light[id]) timeline.light.push_back({time, std::pow(10, dbm / 10)});
            snapshot.timelines.push_back(std::move(timeline));
        }
    });
}

}  // namespace diag

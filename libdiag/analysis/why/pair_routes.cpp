#include "analysis/why/pair_routes.hpp"

#include "analysis/possible_routes.hpp"

namespace diag::why {
namespace {

bool has_cable(const Adapters& adapters, const PortThen& cable) {
    return std::ranges::any_of(adapters, [&](const PortThen* port) { return port == &cable || port == cable.peer; });
}

bool joins_switches(const PortThen& cable) {
    return cable.is_on_a_switch() && cable.peer != nullptr && cable.peer->is_on_a_switch();
}

Guid leaf_of(const PortThen& adapter) { return adapter.peer == nullptr ? Guid{} : adapter.peer->id.guid; }

// A process that has failed takes its connections with it, so those of its peers fail next.
void mark_cascades(std::vector<FailedPair>& pairs) {
    std::map<std::string, const FailedPair*> first_of;
    std::set<std::pair<std::string, std::string>> waits;
    for (const FailedPair& pair : pairs) {
        first_of.try_emplace(pair.from.host, &pair);
        waits.emplace(pair.from.host, pair.to.host);
    }

    for (FailedPair& pair : pairs) {
        const auto peers = first_of.find(pair.to.host);
        if (pair.to.host.empty() || peers == first_of.end() || waits.contains({pair.to.host, pair.from.host})) continue;

        const TimedEvent& theirs = peers->second->line;
        const bool has_order = (theirs.time && pair.line.time) || theirs.event->file == pair.line.event->file;
        pair.is_primary = has_order && theirs.rank > pair.line.rank;
    }

    if (std::ranges::none_of(pairs, &FailedPair::is_primary)) {
        for (FailedPair& pair : pairs) pair.is_primary = true;
    }
}

}  // namespace

std::vector<FailedPair> failed_pairs(const FirstFailure& failure, const FabricThen& fabric, const JobLog& log) {
    std::vector<FailedPair> pairs;
    std::set<std::array<std::string, 5>> known;
    const auto add = [&](FailedPair pair) {
        if (pairs.size() < max_pairs && known
                                            .insert({pair.from.owner(), pair.from.device, pair.line.event->own.pci,
                                                     pair.to.owner(), pair.to.device})
                                            .second)
            pairs.push_back(std::move(pair));
    };

    for (const TimedEvent& each : failure.transfers()) {
        const LogEvent& event = *each.event;
        const Side from = fabric.resolve(event.own, event.is_roce);
        add({each, from, fabric.resolve(event.peer, event.is_roce, from)});
    }

    // A help block repeats a failure, and may lack its ends.
    const auto is_nameless = [](const FailedPair& pair) { return !pair.from.is_named() && !pair.to.is_named(); };
    if (!std::ranges::all_of(pairs, is_nameless)) std::erase_if(pairs, is_nameless);
    mark_cascades(pairs);
    if (!pairs.empty() || failure.first->event->role() == SymptomRole::cause) return pairs;

    for (const TimedEvent& each : failure.witnesses()) {
        if (each.time || !each.event->from_kernel || failure.first->event->from_kernel)
            add({each, fabric.resolve(each.event->own, false), {}, false});
    }
    if (!pairs.empty()) return pairs;

    for (const TimedEvent& each : failure.events) {
        if (each.event->symptom != Symptom::closed_socket) continue;

        const Side missed = fabric.resolve(each.event->peer, false);
        if (missed.is_named() && !log.failed_hosts.contains(missed.host)) add({each, missed, {}, false});
    }
    return pairs;
}

PairRoutes::PairRoutes(const FabricThen& fabric, const FabricPast& past, TimeSpan time, Adapters job)
    : fabric_(fabric), past_(past), time_(time), job_(std::move(job)) {
    for (const auto& [id, port] : fabric.ports) {
        if (joins_switches(port)) neighbours_[id.guid].push_back(port.peer->id.guid);
    }
    for (const PortThen* adapter : job_) job_leaves_.insert(leaf_of(*adapter));
}

const PairRoutes::Hops& PairRoutes::hops_from(Guid leaf) {
    const auto [entry, is_new] = hops_.try_emplace(leaf);
    Hops& hops = entry->second;
    if (!is_new) return hops;

    hops[leaf] = 0;
    std::vector queue{leaf};
    for (std::size_t at = 0; at < queue.size(); ++at) {
        const Guid node = queue[at];
        for (const Guid next : neighbours_[node]) {
            if (hops.try_emplace(next, hops[node] + 1).second) queue.push_back(next);
        }
    }
    return hops;
}

bool PairRoutes::is_on_a_shortest_path(const PortThen& cable, Guid one_leaf, Guid other_leaf) {
    const Hops& from = hops_from(one_leaf);
    const Hops& to = hops_from(other_leaf);
    const Guid near = cable.id.guid;
    const Guid far = cable.peer->id.guid;
    if (!from.contains(other_leaf) || !from.contains(near)) return false;

    return std::min(from.at(near) + to.at(far), from.at(far) + to.at(near)) + 1 == from.at(other_leaf);
}

// It follows every table that a switch had in that time. False unless one way arrives, and none lacks a table.
bool PairRoutes::follow_tables(const PortThen& from, const PortThen& to, Ends& ends) {
    bool has_arrived = false;
    std::set<Guid> visited;

    for (std::vector open{leaf_of(from)}; !open.empty();) {
        const Guid node = open.back();
        open.pop_back();
        if (!visited.insert(node).second) continue;

        const auto [tables, is_new] = tables_.try_emplace(node);
        if (is_new) tables->second = past_.tables(node, time_);
        if (tables->second.empty()) return false;

        for (const UnicastTable& table : tables->second) {
            if (to.facts.lid.value >= table.size()) continue;

            const auto out = fabric_.ports.find({.guid = node, .number = table[to.facts.lid.value]});
            if (out == fabric_.ports.end() || out->second.peer == nullptr) continue;

            const PortThen* next = out->second.peer;
            ends.insert({&out->second, next});
            has_arrived = has_arrived || next == &to;
            if (next->is_on_a_switch()) open.push_back(next->id.guid);
        }
    }
    return has_arrived;
}

// Both ways, since the acknowledgements must come back.
const std::optional<PairRoutes::Ends>& PairRoutes::ends_by_tables(const PortThen& one, const PortThen& other) {
    const auto [entry, is_new] = traced_.try_emplace({&one, &other});
    if (Ends ends; is_new && past_.tables && follow_tables(one, other, ends) && follow_tables(other, one, ends))
        entry->second = std::move(ends);
    return entry->second;
}

RouteUse PairRoutes::use_between(const PortThen& cable, const PortThen& one, const PortThen& other) {
    if (one.peer == nullptr || other.peer == nullptr) return RouteUse::none;

    const std::optional<Ends>& ends = ends_by_tables(one, other);
    if (ends && ends->contains(&cable)) return RouteUse::certain;
    if (ends && past_.has_fixed_routes) return RouteUse::none;
    return is_on_a_shortest_path(cable, leaf_of(one), leaf_of(other)) ? RouteUse::likely : RouteUse::none;
}

RouteUse PairRoutes::use_toward_anyone(const PortThen& cable, const Side& side) {
    if (!joins_switches(cable)) return has_cable(job_, cable) ? RouteUse::possible : RouteUse::none;

    for (const PortThen* adapter : side.possible) {
        for (const Guid leaf : job_leaves_) {
            if (is_on_a_shortest_path(cable, leaf_of(*adapter), leaf)) return RouteUse::likely;
        }
    }
    return RouteUse::none;
}

RouteUse PairRoutes::use_of(const PortThen& cable, const FailedPair& pair) {
    const Side& from = pair.from;
    const Side& to = pair.to;
    if (has_cable(from.likely, cable) || has_cable(to.likely, cable)) return RouteUse::certain;
    if (has_cable(from.possible, cable) || has_cable(to.possible, cable)) return RouteUse::possible;
    if (!pair.is_a_transfer) return RouteUse::none;

    // A peer that has a name, and is not found, may be on any network.
    if (from.possible.empty() || to.possible.empty()) {
        const bool is_found_elsewhere = !(from.possible.empty() ? from : to).host.empty();
        return is_found_elsewhere ? RouteUse::none : use_toward_anyone(cable, from.possible.empty() ? to : from);
    }
    if (!joins_switches(cable)) return RouteUse::none;

    RouteUse most = RouteUse::none;
    for (const PortThen* one : from.possible) {
        for (const PortThen* other : to.possible) {
            const bool is_one_rail = from.likely.size() == 1 || to.likely.size() == 1 || one->device == other->device;
            const bool is_likely = is_one_rail && has_cable(from.likely, *one) && has_cable(to.likely, *other);
            if (is_likely || most == RouteUse::none)
                most = std::max(most, std::min(use_between(cable, *one, *other),
                                               is_likely ? RouteUse::certain : RouteUse::possible));
        }
    }
    return most;
}

std::vector<const PortThen*> PairRoutes::ports_among(const Adapters& adapters) const {
    PastCabling cabling;
    for (const auto& [id, port] : fabric_.ports) {
        if (port.peer != nullptr) cabling.add(id, port.facts);
    }

    std::set<Guid> members;
    std::set<PortId> ids;
    for (const PortThen* adapter : adapters) {
        members.insert(adapter->id.guid);
        ids.insert(adapter->id);
    }
    ids.merge(ports_on_possible_routes(cabling, members));

    std::vector<const PortThen*> found;
    for (const PortId& id : ids) found.push_back(&fabric_.ports.at(id));
    return found;
}

}  // namespace diag::why

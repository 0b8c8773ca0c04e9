#include "workflows/isolator.hpp"

#include <thread>

#include "analysis/derive.hpp"
#include "query/port_change.hpp"
#include "query/route/forwarding.hpp"
#include "workflows/fabric_survey.hpp"

namespace diag {

Result<Isolator> Isolator::open(Session& session, IsolatorOptions options) {
    return capture([&] {
        Isolator isolator(session, options.ledger);
        if (options.may_write) {
            isolator.lock();
        } else {
            isolator.entries_ = load_ledger(options.ledger).or_throw();
        }

        // The Set of a run that has just been killed may still be on its way.
        const milliseconds timeout = session.engine().options().timeout;
        for (const Isolation& each : isolator.entries_) {
            if (each.state == State::disabling)
                std::this_thread::sleep_for(std::min(timeout, each.taken.when + timeout - wall_now()));
        }

        Snapshot& snapshot = isolator.snapshot = {
            .time = wall_now(), .names = std::move(options.names), .host_pattern = options.host_pattern};
        snapshot.fabrics.push_back(session.run(survey_fabric(session, false)).or_throw());
        derive(snapshot).or_throw();

        isolator.settle();
        snapshot.isolations = open_entries(isolator.entries_);
        return isolator;
    });
}

void Isolator::lock() {
    if (ledger_) return;

    // Each that is ahead may sweep a large fabric.
    ledger_ = LockedLedger::open(path_, std::chrono::minutes(5)).or_throw();
    entries_ = ledger_->entries;
}

void Isolator::save() {
    ledger_.value().entries = entries_;
    ledger_->save().or_throw();
}

void Isolator::settle() {
    bool has_changed = false;
    for (Isolation& each : entries_) {
        const State before = each.state;
        const auto disabled = each.count_disabled(snapshot.fabrics[0].topology);
        if (before == State::disabling && disabled == 0U) each.state = State::not_applied;
        if ((before == State::disabling && disabled > 0U) ||
            (before == State::enabling && disabled == each.links.size()))
            mark_isolated(each);
        has_changed = has_changed || each.state != before;
    }
    if (has_changed && ledger_) save();
}

void Isolator::mark_isolated(Isolation& entry) {
    const Isolation::End& end = entry.links[0].disabled;
    for (Isolation& other : entries_) {
        if (other.number >= entry.number || !other.is_open() || !other.has_end(end.node_guid, end.port)) continue;
        other.state = State::superseded;
        other.ended = entry.taken;
    }
    entry.state = State::isolated;
}

Isolation& Isolator::add(Isolation entry) {
    entry.number = entries_.empty() ? 1 : std::ranges::max(entries_, {}, &Isolation::number).number + 1;
    return entries_.emplace_back(std::move(entry));
}

void Isolator::switch_ports(const Topology& topology, const Isolation& entry, bool to_disabled) {
    const auto routes = routes_to_nodes(topology);
    const auto action = to_disabled ? PortChange::Action::disable : PortChange::Action::enable;
    for (const Isolation::Link& link : entry.links) {
        const Isolation::End& end = link.disabled;
        const auto at = end.find_in(topology);
        if (!at || !routes[at->node])
            fail({Cause::not_found, "switch " + to_string(end.node_guid) + " is out of reach"});

        const auto done =
            session_->run(switch_port(session_->engine(), *routes[at->node], end.node_guid, end.port, action));
        if (!done) fail(done.error().in(describe_place(topology.nodes[at->node], end.port, snapshot.names)));
    }
}

Result<Isolation> Isolator::isolate(const IsolationPlan& plan, Isolation::Act act) {
    if (!plan.refusals.empty()) return plan.refusals[0];

    return capture([&] {
        Isolation& entry = add(plan.entry);
        entry.taken = std::move(act);
        entry.taken.when = wall_now();
        save();

        Topology without = plan.topology;
        for (const PortRef at : plan.outage.cables) without.disconnect(at);
        switch_ports(without, entry, true);

        mark_isolated(entry);
        save();
        return entry;
    });
}

Result<Isolation> Isolator::enable(Isolation entry) {
    return capture([&] {
        const auto known = std::ranges::find(entries_, entry.number, &Isolation::number);
        Isolation& kept = known == entries_.end() ? add(std::move(entry)) : *known;
        kept.state = State::enabling;
        save();

        switch_ports(snapshot.fabrics[0].topology, kept, false);
        return kept;
    });
}

Result<Isolation> Isolator::close(const Isolation& entry, State state, Isolation::Act act) {
    return capture([&] {
        lock();
        const auto kept = std::ranges::find(entries_, entry.number, &Isolation::number);
        const Isolation::End& end = entry.links[0].disabled;
        const auto is_newer = [&](const Isolation& other) {
            return other.number > entry.number && other.is_open() && other.has_end(end.node_guid, end.port);
        };
        if (kept != entries_.end() && kept->state == state) return *kept;
        if (kept == entries_.end() || kept->state != entry.state || std::ranges::any_of(entries_, is_newer))
            fail({Cause::busy, "another run has changed " + entry.id() + " meanwhile"});

        kept->state = state;
        kept->ended = std::move(act);
        kept->ended->when = wall_now();
        save();
        return *kept;
    });
}

}  // namespace diag

#include "checks/earlier_errors.hpp"

#include "checks/counters/growth.hpp"

namespace diag {
namespace {

// Calls `visit` with the name and the growth of each counter that is remembered.
void for_each_growth(auto& activity, const auto& visit) {
    using enum CounterRole;
    for (const CounterSpec& spec : all_counters()) {
        auto& growth = activity.growth.at(static_cast<std::size_t>(spec.id));
        if (growth && (spec.role == flap || spec.role == signal_error || spec.role == discard))
            visit(spec.name, growth->amount);
    }
    for (auto& [name, amount] : activity.driver_growth) {
        if (name == checks::carrier_losses) visit(checks::carrier_losses, amount);
    }
}

WallTime start_of(const Activity& each, WallTime now) {
    return now - std::chrono::round<milliseconds>(std::chrono::duration<double>(each.seconds));
}

void join_old_bursts(std::vector<Burst>& bursts, WallTime now) {
    std::ranges::stable_sort(bursts, {}, &Burst::counter);

    std::vector<Burst> joined;
    for (Burst& next : bursts) {
        if (joined.empty() || joined.back().counter != next.counter ||
            next.to - joined.back().from > (now - next.to) / 20) {
            joined.push_back(std::move(next));
            continue;
        }
        joined.back().amount = saturating_sum(joined.back().amount, next.amount);
        joined.back().to = next.to;
    }
    bursts = std::move(joined);
}

Activity sum_of(const PortErrors& port, const std::vector<Burst>& bursts) {
    const milliseconds span =
        std::ranges::max(bursts, {}, &Burst::to).to - std::ranges::min(bursts, {}, &Burst::from).from;
    Activity sum{.port = {port.id, port.facts},
                 .seconds = std::chrono::duration<double>(std::max(span, milliseconds(1))).count(),
                 .from_history = true};
    for (const Burst& each : bursts) sum.add_growth(each.counter, each.amount);
    return sum;
}

bool is_counted_at(const Count& count, const PortId& id) {
    return count.at.port == id.number && (id.is_local() ? count.at.device == id.device : count.at.guid == id.guid);
}

std::optional<WallTime> last_burst_of(const Count& count, const EarlierErrors& errors) {
    std::optional<WallTime> last;
    for (const PortErrors& port : errors) {
        for (const Burst& each : port.bursts) {
            if (each.counter == count.counter && is_counted_at(count, port.id))
                last = std::max(last, std::optional(each.to));
        }
    }
    return last;
}

}  // namespace

PortId own_port_of(const Snapshot& snapshot, const std::string& device, PortNumber number, Guid guid) {
    if (!device.empty()) return {"", device, {}, number};
    if (!snapshot.host || !guid) return {};

    const auto found =
        std::ranges::find(snapshot.host->ports, guid, [](const HostPort& each) { return each.port.guid(); });
    return found == snapshot.host->ports.end() ? PortId() : PortId{"", found->port.device, {}, found->port.number};
}

EarlierErrors errors_in(const Snapshot& snapshot) {
    EarlierErrors errors;
    for (const Activity& each : snapshot.activity) {
        std::vector<Burst> bursts;
        for_each_growth(each, [&](std::string_view name, std::uint64_t amount) {
            if (amount != 0)
                bursts.push_back({std::string(name), amount, start_of(each, snapshot.time), snapshot.time});
        });
        if (bursts.empty()) continue;

        const auto& [id, facts] = std::tie(each.port.id, each.port.facts);
        const Guid adapter = facts.node_type == NodeType::switch_node ? facts.peer_guid : id.guid;
        errors.push_back({id, facts, own_port_of(snapshot, id.device, id.number, adapter), std::move(bursts)});
    }
    return errors;
}

void add_fresh(EarlierErrors& errors, const EarlierErrors& fresh, WallTime now, milliseconds hold) {
    for (const PortErrors& port : fresh) {
        const auto same = std::ranges::find_if(
            errors, [&](const PortErrors& old) { return old.id == port.id && old.origin == port.origin; });
        PortErrors& kept = same == errors.end() ? errors.emplace_back() : *same;

        std::vector<Burst> bursts = std::move(kept.bursts);
        kept = port;
        kept.bursts.insert(kept.bursts.begin(), bursts.begin(), bursts.end());
    }

    for (PortErrors& port : errors) {
        // A clock that was set back must not keep them for ever.
        for (Burst& each : port.bursts) each.to = std::min(each.to, now);
        std::erase_if(port.bursts,
                      [&](const Burst& each) { return !is_within(each.to, now, std::max(hold, kept_for)); });
        join_old_bursts(port.bursts, now);
    }
    std::erase_if(errors, [](const PortErrors& port) { return port.bursts.empty(); });
}

void add_earlier_errors(Snapshot& snapshot, const EarlierErrors& errors, milliseconds hold, Continuity continuity) {
    for (const PortErrors& port : errors) {
        std::vector<Burst> bursts = port.bursts;
        std::erase_if(bursts, [&](const Burst& each) { return !is_within(each.to, snapshot.time, hold); });
        if (bursts.empty()) continue;

        for (Activity& live : snapshot.activity) {
            if (continuity != Continuity::adjoining || live.from_history || live.port.id != port.id) continue;
            for_each_growth(live, [&](std::string_view name, std::uint64_t& amount) {
                if (amount != 0)
                    bursts.push_back(
                        {std::string(name), std::exchange(amount, 0), start_of(live, snapshot.time), snapshot.time});
            });
        }
        snapshot.activity.push_back(sum_of(port, bursts));
    }
}

void mark_as_held(Findings& findings, const EarlierErrors& errors, WallTime now, milliseconds hold) {
    for (Finding& finding : findings) {
        if (finding.held || !std::ranges::all_of(finding.facts.counts, &Count::from_history)) continue;

        std::optional<WallTime> last;
        for (const Count& count : finding.facts.counts) last = std::max(last, last_burst_of(count, errors));
        if (last && *last != now && is_within(*last, now, hold)) finding.held = Held{*last, *last + hold};
    }
}

}  // namespace diag

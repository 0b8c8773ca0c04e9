#include "checks/raised.hpp"

#include "checks/counters/growth.hpp"
#include "core/archive.hpp"

namespace diag {

constexpr void describe(auto& field, Type<End> /*type*/) {
    field("name", &End::name);
    field("node_guid", &End::node_guid);
    field("guid", &End::guid);
    field("port", &End::port);
    field("device", &End::device);
    field("figure", &End::figure);
    field("panel", &End::panel);
    field("serial", &End::serial);
    field("label", &End::label);
}

constexpr void describe(auto& field, Type<Count> /*type*/) {
    field("counter", &Count::counter);
    field("at", &Count::at);
    field("amount", &Count::amount);
    field("interval_seconds", &Count::interval_seconds);
    field("from_history", &Count::from_history);
}

constexpr void describe(auto& field, Type<RaisedFinding> /*type*/) {
    field("id", &RaisedFinding::id);
    field("check", &RaisedFinding::check);
    field("severity", &RaisedFinding::severity);
    field("places", &RaisedFinding::places);
    field("evidence", &RaisedFinding::evidence);
    field.inlined(&RaisedFinding::next_step);
    field("counts", &RaisedFinding::counts);
    field("names_place", &RaisedFinding::names_place);
    field("last_seen", &RaisedFinding::last_seen);
    field("origin", &RaisedFinding::origin);
}

namespace {

// Each caller may hold findings for a time of its own, so they are kept for longer than any is likely to.
constexpr milliseconds kept_for = std::chrono::days(7);
constexpr std::size_t most_kept = 1000;

bool is_in_force(const RaisedFinding& raised, WallTime now, milliseconds hold) {
    return now - std::min(raised.last_seen, now) < hold;
}

bool is_at(const End& end, const PortSample& port) {
    return end.port == port.id.number && (port.id.is_local() ? end.device == port.id.device : end.guid == port.id.guid);
}

// The most that a raised finding has counted, and the seconds from the start of that count until now.
std::pair<std::uint64_t, double> earlier_count(const RaisedFindings& raised, const Activity& each,
                                               std::string_view counter, WallTime now) {
    std::pair<std::uint64_t, double> most;
    for (const RaisedFinding& finding : raised) {
        const double age = std::max(std::chrono::duration<double>(now - finding.last_seen).count(), each.seconds);
        for (const Count& count : finding.counts) {
            if (count.counter == counter && count.interval_seconds && is_at(count.at, each.port))
                most = std::max(most, std::pair(count.amount, *count.interval_seconds + age));
        }
    }
    return most;
}

// Moves the growth that continues an earlier count out of `live`, and into an activity that covers the whole time.
Activity take_continued_growth(Activity& live, const RaisedFindings& raised, WallTime now) {
    Activity whole{.port = {live.port.id, live.port.facts}, .from_history = true};
    const auto take = [&](std::string_view counter, std::uint64_t& amount) -> std::uint64_t {
        const auto [earlier, span] = earlier_count(raised, live, counter, now);
        if (amount == 0 || earlier == 0) return 0;

        whole.seconds = std::max(whole.seconds, span);
        return std::min(earlier, UINT64_MAX - amount) + std::exchange(amount, 0);
    };

    for (const CounterSpec& spec : all_counters()) {
        const auto index = static_cast<std::size_t>(spec.id);
        std::optional<Growth>& growth = live.growth.at(index);
        if (!growth || (spec.role != CounterRole::flap && spec.role != CounterRole::signal_error)) continue;
        if (const std::uint64_t sum = take(spec.name, growth->amount)) whole.growth.at(index) = Growth{sum};
    }
    for (auto& [name, amount] : live.driver_growth) {
        if (name != checks::carrier_losses) continue;
        if (const std::uint64_t sum = take(name, amount)) whole.driver_growth.push_back({name, sum});
    }
    return whole;
}

// A run that looks at one device, or was given only some, must not hear of the others.
bool is_about(const RaisedFinding& raised, const HostSnapshot& host) {
    const auto is_ours = [&](const End& end) {
        if (!end.port) return true;  // the host itself
        return std::ranges::any_of(host.ports, [&](const HostPort& each) {
            return end.device.empty() ? end.guid == each.port.guid()
                                      : end.device == each.port.device && end.port == each.port.number;
        });
    };
    return std::ranges::any_of(raised.places, [&](const Place& place) { return std::ranges::any_of(place, is_ours); });
}

Finding held_finding(const RaisedFinding& raised, const Check& check, const CheckSettings& settings) {
    const auto chosen = settings.severities.find(check.name);
    return {.severity = chosen == settings.severities.end() ? raised.severity : chosen->second,
            .places = raised.places,
            .evidence = raised.evidence,
            .next_step = raised.next_step,
            .facts = {.counts = raised.counts},
            .names_place = raised.names_place,
            .check = check.name,
            .action = check.action,
            .id = raised.id,
            .held = Held{raised.last_seen, raised.last_seen + settings.hold}};
}

}  // namespace

Value raised_to_value(const RaisedFindings& raised) { return pack(raised); }

Result<RaisedFindings> raised_from_value(const Value& value) {
    return capture([&] {
        RaisedFindings raised;
        unpack(value, raised);
        for (const RaisedFinding& each : raised) {
            if (std::ranges::any_of(each.places, &Place::empty)) reject_value("a finding with a place");
        }
        return raised;
    });
}

RaisedFindings raised_by(const Snapshot& snapshot, const CheckSettings& settings) {
    Checks held = all_checks();
    std::erase_if(held, [](const Check* check) { return !check->is_held; });

    RaisedFindings raised;
    for (Finding& each :
         diagnose(snapshot, {.thresholds = settings.thresholds, .roles = settings.roles}, held).findings) {
        if (each.severity != Severity::note)
            raised.push_back({each.id, std::string(each.check), each.severity, std::move(each.places), each.evidence,
                              each.next_step, std::move(each.facts.counts), each.names_place, snapshot.time});
    }
    return raised;
}

void add_fresh(RaisedFindings& raised, RaisedFindings fresh, WallTime now, milliseconds hold) {
    // A clock that was set back must not keep a finding for ever.
    for (RaisedFinding& old : raised) old.last_seen = std::min(old.last_seen, now);

    std::erase_if(raised, [&](const RaisedFinding& old) {
        const auto replaces = [&](const RaisedFinding& each) {
            return each.id == old.id && each.origin == old.origin && each.severity >= old.severity;
        };
        return !is_in_force(old, now, std::max(hold, kept_for)) || std::ranges::any_of(fresh, replaces);
    });
    std::ranges::move(fresh, std::back_inserter(raised));
    if (raised.size() > most_kept) raised.erase(raised.begin(), raised.end() - most_kept);
}

void add_earlier_counts(Snapshot& snapshot, const RaisedFindings& raised, milliseconds hold) {
    RaisedFindings in_force = raised;
    std::erase_if(in_force, [&](const RaisedFinding& each) { return !is_in_force(each, snapshot.time, hold); });

    std::vector<Activity> continued;
    for (Activity& live : snapshot.activity) {
        Activity whole = take_continued_growth(live, in_force, snapshot.time);
        if (whole.seconds > 0) continued.push_back(std::move(whole));
    }
    std::ranges::move(continued, std::back_inserter(snapshot.activity));
}

void add_held(Diagnosis& diagnosis, const Snapshot& snapshot, const CheckSettings& settings,
              const RaisedFindings& raised) {
    if (!snapshot.host || raised.empty()) return;

    const Checks checks = all_checks();
    const auto check_named = [&](std::string_view name) { return std::ranges::find(checks, name, &Check::name); };
    Findings& findings = diagnosis.findings;
    for (const RaisedFinding& each : raised) {
        const auto check = check_named(each.check);
        if (check == checks.end() || settings.skipped.contains((*check)->name) ||
            !is_in_force(each, snapshot.time, settings.hold) || !is_about(each, *snapshot.host))
            continue;

        Finding held = held_finding(each, **check, settings);
        const auto same = std::ranges::find(findings, held.id, &Finding::id);
        if (same == findings.end()) {
            findings.push_back(std::move(held));
        } else if (same->severity < held.severity) {
            *same = std::move(held);
        }
    }

    std::ranges::stable_sort(findings, {}, [&](const Finding& finding) {
        return std::pair(-static_cast<int>(finding.severity), check_named(finding.check));
    });
}

}  // namespace diag

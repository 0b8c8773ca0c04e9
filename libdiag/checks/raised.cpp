#include "checks/raised.hpp"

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
    field("own_port", &RaisedFinding::own_port);
}

namespace {

constexpr std::size_t most_kept = 1000;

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

void HostMemory::keep(const std::function<bool(const PortId&, const std::string&)>& is_wanted) {
    std::erase_if(raised, [&](const RaisedFinding& each) { return !is_wanted(each.own_port, each.origin); });
    std::erase_if(errors, [&](const PortErrors& each) { return !is_wanted(each.own_port, each.origin); });
}

Record members_of(const HostMemory& memory) {
    return {{"raised", memory.raised.empty() ? Value() : pack(memory.raised)},
            {"errors", memory.errors.empty() ? Value() : pack(memory.errors)}};
}

Result<HostMemory> memory_in(const Value& document) {
    return capture([&] {
        HostMemory memory;
        unpack_field(document, "raised", memory.raised);
        unpack_field(document, "errors", memory.errors);
        for (const RaisedFinding& each : memory.raised) {
            if (std::ranges::any_of(each.places, &Place::empty)) reject_value("a finding with a place");
        }
        return memory;
    });
}

PortId own_port_at(const Snapshot& snapshot, const std::vector<Place>& places) {
    for (const End& end : places.empty() ? Place() : places[0]) {
        const PortId own = own_port_of(snapshot, end.device, end.port.value_or(0), end.guid);
        if (own.is_local()) return own;
    }
    return {};
}

RaisedFindings raised_by(const Snapshot& snapshot, const CheckSettings& settings) {
    Checks held = all_checks();
    std::erase_if(held, [](const Check* check) { return !check->is_held; });

    RaisedFindings raised;
    for (Finding& each :
         diagnose(snapshot, {.thresholds = settings.thresholds, .roles = settings.roles}, held).findings) {
        if (each.severity == Severity::note) continue;

        raised.push_back({each.id, std::string(each.check), each.severity, each.places, each.evidence, each.next_step,
                          std::move(each.facts.counts), each.names_place, snapshot.time, "",
                          own_port_at(snapshot, each.places)});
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
        return !is_within(old.last_seen, now, std::max(hold, kept_for)) || std::ranges::any_of(fresh, replaces);
    });
    std::ranges::move(fresh, std::back_inserter(raised));
    if (raised.size() > most_kept) raised.erase(raised.begin(), raised.end() - most_kept);
}

void add_held(Diagnosis& diagnosis, const Snapshot& snapshot, const CheckSettings& settings, const HostMemory& memory) {
    mark_as_held(diagnosis.findings, memory.errors, snapshot.time, settings.hold);
    if (memory.raised.empty()) return;

    const Checks checks = all_checks();
    const auto check_named = [&](std::string_view name) { return std::ranges::find(checks, name, &Check::name); };
    Findings& findings = diagnosis.findings;
    for (const RaisedFinding& each : memory.raised) {
        const auto check = check_named(each.check);
        if (check == checks.end() || settings.skipped.contains((*check)->name) ||
            !is_within(each.last_seen, snapshot.time, settings.hold))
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

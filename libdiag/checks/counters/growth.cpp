#include "checks/counters/growth.hpp"

#include <algorithm>

namespace diag::checks {
namespace {

using enum CounterRole;

std::uint64_t growth_in(const Activity& each, CounterRole role) {
    std::uint64_t sum = 0;
    for (const CounterSpec& spec : all_counters()) {
        if (spec.role == role) sum += each.grown(spec.id);
    }
    return role == flap ? std::max({sum, each.times_down, value_in(each.driver_growth, carrier_losses).value_or(0)})
                        : sum;
}

// A single flap counts, however many errors are tolerated.
std::uint64_t least_growth(const Evidence& evidence, CounterRole role) {
    return role == flap ? 1 : evidence.limit(least_errors);
}

// The reason for the first look, unless any will do.
std::optional<Missing> why_none_will_do(const WatchedPort& port, const WhyNot& why_not) {
    const bool any_will_do = std::ranges::any_of(port.seen, [&](const Activity* each) { return !why_not(*each); });
    return any_will_do ? std::nullopt : why_not(*port.seen[0]);
}

void cover_unread_ports(const FabricEvidence& fabric, Report& report) {
    const auto id_in = [](const WatchedPort& port) -> const PortId& { return port.port().id; };
    for (const SeenNode& each : fabric.nodes()) {
        for (PortNumber number = 1; number <= each.node().port_count(); ++number) {
            const PortRef at{each.index, number};
            if (fabric.topology.port(at).is_linked() &&
                !std::ranges::binary_search(fabric.watched_ports, id_of(fabric.topology, at), {}, id_in))
                report.not_judged(fabric.port(at), Missing::counters);
        }
    }
}

std::optional<Missing> missing_reading(const Activity& each) {
    if (each.port.outcome == PortSample::Outcome::silent) return Missing::answer;
    if (each.port.outcome == PortSample::Outcome::skipped) return Missing::counters;
    return unless(!each.port.counters.empty(), Missing::counter);
}

}  // namespace

void cover_ports(const Evidence& evidence, Report& report, const WhyNot& why_not) {
    for (const WatchedPort& port : evidence.watched_ports) {
        if (!port.counts_on_fabric) report.judged_unless(port, why_none_will_do(port, why_not));
    }

    for (const FabricSnapshot& seen : evidence.snapshot.fabrics) {
        if (seen.whole) cover_unread_ports(FabricEvidence(evidence, seen), report);
    }
}

std::optional<Missing> missing_error_counter(const Activity& each) {
    if (const auto why = missing_reading(each)) return why;

    const auto is_absent = [&](const CounterSpec& spec) {
        return (spec.role == signal_error || spec.role == flap || spec.role == discard) && !each.port.counters[spec.id];
    };
    return unless(std::ranges::none_of(all_counters(), is_absent), Missing::counter);
}

std::optional<Missing> missing_growth(const Activity& each, CounterRole role) {
    if (growth_in(each, role) != 0) return std::nullopt;
    // A history lists only what has grown, and every port of a fabric has these counters.
    if (each.from_history) return unless(!each.port.id.is_local() && each.seconds > 0, Missing::counters);
    if (role == flap && each.seconds > 0 && value_in(each.port.driver, carrier_losses)) return std::nullopt;
    if (const auto why = missing_reading(each)) return why;

    for (const CounterSpec& spec : all_counters()) {
        if (spec.role != role) continue;

        const auto reading = each.port.counters[spec.id];
        if (!reading) return Missing::counter;
        if (reading->saturated()) return Missing::unsaturated_counter;
        if (!each.growth.at(static_cast<std::size_t>(spec.id)) || each.seconds <= 0) return Missing::second_reading;
    }
    return std::nullopt;
}

bool grows(const Evidence& evidence, const WatchedCable& cable, CounterRole role) {
    return std::ranges::any_of(
        cable.seen, [&](const Activity* each) { return growth_in(*each, role) >= least_growth(evidence, role); });
}

bool has_new_errors(const Evidence& evidence, const WatchedCable& cable) {
    return grows(evidence, cable, flap) || grows(evidence, cable, signal_error) || grows(evidence, cable, discard);
}

Finding growth_finding(const Evidence& evidence, WatchedCable cable, CounterRole role, std::uint64_t critical) {
    Finding finding{.names_place = true};
    add_growth(finding, cable, role);

    std::ranges::stable_sort(cable.seen, std::greater(), [&](const Activity* each) { return growth_in(*each, role); });
    const std::uint64_t amount = growth_in(*cable.seen[0], role);
    finding.severity = amount >= critical ? Severity::critical : Severity::warning;
    finding.places = {cable.place()};
    finding.facts.limit = amount >= critical ? critical : least_growth(evidence, role);
    finding.weight = static_cast<double>(amount);
    return finding;
}

void add_growth(Finding& finding, const WatchedCable& cable, CounterRole role) {
    std::vector<Count> counts;
    for (const Activity* each : cable.seen) {
        std::vector<std::string> words;
        const auto add = [&](std::string_view counter, std::uint64_t amount, std::string text) {
            counts.push_back(growth_of(*each, counter, amount));
            words.push_back(std::move(text));
        };

        for (const CounterSpec& spec : all_counters()) {
            const std::uint64_t amount = each->grown(spec.id);
            if (spec.role == role && amount != 0)
                add(spec.name, amount, fmt::format("{} +{}", spec.stock_name, amount));
        }
        const std::uint64_t lost = value_in(each->driver_growth, carrier_losses).value_or(0);
        if (role == flap && lost > each->grown(Counter::link_downed))
            add(carrier_losses, lost, "the carrier was lost " + counted(lost, "time"));
        if (role == flap && each->times_down > each->grown(Counter::link_downed))
            add("seen_down", each->times_down, "the link was seen down " + counted(each->times_down, "time"));

        if (!words.empty())
            finding.evidence += fmt::format("{}{} {} at {}", finding.evidence.empty() ? "" : "; ", join(words, ", "),
                                            period_of(*each), port_name(*each));
    }
    std::ranges::move(largest_first(std::move(counts)), std::back_inserter(finding.facts.counts));
}

std::optional<Finding> reading_finding(WatchedCable cable, ReadingSeverity severity_of) {
    Finding finding{.severity = Severity::note, .names_place = true};
    std::vector<std::string> ends;
    for (const Activity* each : std::vector(cable.seen)) {
        std::vector<std::string> words;
        for (const CounterSpec& spec : all_counters()) {
            const auto reading = each->port.counters[spec.id];
            const auto severity = reading && reading->raw != 0 ? severity_of(spec, *reading) : std::nullopt;
            if (!severity) continue;

            finding.severity = std::max(finding.severity, *severity);
            finding.weight += static_cast<double>(reading->raw);
            finding.facts.counts.push_back({std::string(spec.name), end_of(each->port), reading->raw});
            words.push_back(fmt::format("{} {}", spec.stock_name, reading->raw));
        }
        if (words.empty()) continue;

        if (ends.empty()) std::iter_swap(cable.seen.begin(), std::ranges::find(cable.seen, each));
        ends.push_back(join(words, ", ") + " at " + port_name(*each));
    }
    if (ends.empty()) return std::nullopt;

    finding.places = {cable.place()};
    finding.facts.counts = largest_first(std::move(finding.facts.counts));
    finding.evidence = join(ends, "; ");
    return finding;
}

std::set<std::pair<Guid, std::optional<PortNumber>>> stuck_ports(const Snapshot& snapshot) {
    std::set<std::pair<Guid, std::optional<PortNumber>>> stuck;
    for (const FabricSnapshot& fabric : snapshot.fabrics) {
        for (const Node& node : fabric.topology.nodes) {
            for (PortNumber number = 1; number <= node.port_count(); ++number) {
                const Port& port = node.ports[number];
                if (port.is_stuck() || (port.peer && fabric.topology.port(*port.peer).is_stuck()))
                    stuck.emplace(node.guid(), number);
            }
        }
    }
    return stuck;
}

std::string port_name(const Activity& each) {
    return fmt::format("\"{}\" port {}", each.port.facts.name, port_text(each.port.facts.panel, each.port.id.number));
}

std::string period_of(const Activity& each) {
    const std::string span = each.seconds < 90 ? fmt::format("{:.2g} s", each.seconds)
                                               : to_rough_string(seconds(static_cast<long>(each.seconds)));
    if (each.slack_seconds > each.seconds)
        return fmt::format("in {:.0f} to {:.0f} s", each.seconds, each.seconds + each.slack_seconds);
    return "in " + span + (each.from_history ? " of history" : "");
}

Count growth_of(const Activity& each, std::string_view counter, std::uint64_t amount) {
    return {std::string(counter), end_of(each.port), amount, each.seconds, each.from_history};
}

std::vector<Count> largest_first(std::vector<Count> counts) {
    std::ranges::stable_sort(counts, std::greater(), &Count::amount);
    return counts;
}

}  // namespace diag::checks


#include "checks/checks.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

using enum CounterRole;

std::string where(const Activity& each) {
    return fmt::format("at \"{}\" port {}", each.port.facts.name,
                       port_text(each.port.facts.panel, each.port.id.number));
}

std::uint64_t carrier_losses(const Activity& each) {
    const auto found = std::ranges::find(each.driver_growth, "eth_link_downs", &NamedCounter::name);
    return found == each.driver_growth.end() ? 0 : found->value;
}

std::uint64_t growth_in(const Activity& each, CounterRole role) {
    std::uint64_t sum = 0;
    for (const CounterSpec& spec : all_counters()) {
        if (spec.role == role) sum += each.grown(spec.id);
    }
    return role == flap ? std::max({sum, each.times_down, carrier_losses(each)}) : sum;
}

// The largest growth that one look at one end shows.
std::uint64_t growth_on(const WatchedCable& cable, CounterRole role) {
    std::uint64_t most = 0;
    for (const Activity* each : cable.seen) most = std::max(most, growth_in(*each, role));
    return most;
}

// Adds all that has grown to the finding's counts, and to `parts` in words.
void add_growth(const WatchedCable& cable, CounterRole role, Finding& finding, std::vector<std::string>& parts) {
    std::vector<Count> counts;
    for (const Activity* each : cable.seen) {
        std::vector<std::string> words;
        for (const CounterSpec& spec : all_counters()) {
            if (spec.role != role || each->grown(spec.id) == 0) continue;
            words.push_back(fmt::format("{} +{}", spec.stock_name, each->grown(spec.id)));
            counts.push_back(growth_of(*each, spec.name, each->grown(spec.id)));
        }
        if (role == flap && carrier_losses(*each) > each->grown(Counter::link_downed)) {
            words.push_back("the carrier was lost " + counted(carrier_losses(*each), "time"));
            counts.push_back(growth_of(*each, "eth_link_downs", carrier_losses(*each)));
        }
        if (role == flap && each->times_down > each->grown(Counter::link_downed)) {
            words.push_back("the link was seen down " + counted(each->times_down, "time"));
            counts.push_back(growth_of(*each, "seen_down", each->times_down));
        }
        if (!words.empty()) parts.push_back(fmt::format("{} {} {}", join(words, ", "), period_of(*each), where(*each)));
    }
    std::ranges::move(largest_first(std::move(counts)), std::back_inserter(finding.facts.counts));
}

// A single flap counts, however many errors are tolerated.
std::uint64_t least_growth(const CheckInput& input, CounterRole role) {
    return role == flap ? 1 : input.tuning.least_errors;
}

bool grows(const CheckInput& input, const WatchedCable& cable, CounterRole role) {
    return growth_on(cable, role) >= least_growth(input, role);
}

// One finding for each cable on which the counters of `role` grow, unless `causes` do too and explain it. The end that
// counted most comes first.
Findings growing(const CheckInput& input, CounterRole role, std::initializer_list<CounterRole> causes,
                 std::uint64_t critical, const Hint& next_step) {
    Findings findings;
    for (const WatchedCable& watched : input.watched) {
        const auto grows_here = [&](CounterRole these) { return grows(input, watched, these); };
        if (!grows_here(role) || std::ranges::any_of(causes, grows_here)) continue;
        WatchedCable cable = watched;
        std::ranges::stable_sort(cable.seen, std::greater(),
                                 [&](const Activity* each) { return growth_in(*each, role); });
        const std::uint64_t amount = growth_on(cable, role);
        Finding finding{.severity = amount >= critical ? Severity::critical : Severity::warning,
                        .places = {cable.place()},
                        .evidence = "",
                        .next_step = next_step,
                        .facts = {.limit = amount >= critical ? critical : least_growth(input, role)},
                        .weight = static_cast<double>(amount),
                        .names_place = true};
        std::vector<std::string> parts;
        add_growth(watched, role, finding, parts);
        if (role == flap) add_growth(cable, signal_error, finding, parts);
        finding.evidence = join(parts, "; ");
        findings.push_back(std::move(finding));
    }
    return findings;
}

Findings flapping(const CheckInput& input) {
    return growing(input, flap, {}, input.tuning.critical_flaps,
                   "Unless a node there was restarted, reseat or replace this cable");
}

Findings link_errors(const CheckInput& input) {
    return growing(input, signal_error, {flap}, input.tuning.critical_errors,
                   "Clean and reseat this cable at both ends; if the errors go on, replace it");
}

// The ports that are up and not active, and those that face them.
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

Findings discarding(const CheckInput& input) {
    Findings findings =
        growing(input, discard, {flap, signal_error}, UINT64_MAX,
                "For discards, look for a stalled node behind this port; for constraint errors, check the partitions");
    const auto stuck = stuck_ports(input.snapshot);
    std::erase_if(findings, [&](const Finding& finding) {
        return stuck.contains({finding.places[0][0].node_guid, finding.places[0][0].port});
    });
    return findings;
}

// One finding for each cable for which `judge` gives words about a counter.
Findings by_reading(
    const CheckInput& input,
    const std::function<std::optional<Severity>(const WatchedCable&, const CounterSpec&, Reading)>& judge,
    const char* format, const Hint& next_step) {
    Findings findings;
    for (WatchedCable cable : input.watched) {
        Finding finding{Severity::note, {}, "", next_step};
        std::vector<std::string> parts;
        for (const Activity* each : std::vector(cable.seen)) {
            std::vector<std::string> words;
            for (const CounterSpec& spec : all_counters()) {
                const auto reading = each->port.counters[spec.id];
                const auto severity = reading && reading->raw != 0 ? judge(cable, spec, *reading) : std::nullopt;
                if (!severity) continue;
                finding.severity = std::max(finding.severity, *severity);
                finding.weight += static_cast<double>(reading->raw);
                words.push_back(fmt::format("{} {}", spec.stock_name, reading->raw));
                finding.facts.counts.push_back({std::string(spec.name), end_of(each->port), reading->raw});
            }
            if (words.empty()) continue;
            if (parts.empty()) std::iter_swap(cable.seen.begin(), std::ranges::find(cable.seen, each));
            parts.push_back(join(words, ", ") + " " + where(*each));
        }
        if (parts.empty()) continue;
        finding.places = {cable.place()};
        finding.facts.counts = largest_first(std::move(finding.facts.counts));
        finding.names_place = true;
        finding.evidence = fmt::format(fmt::runtime(format), join(parts, "; "));
        findings.push_back(std::move(finding));
    }
    return findings;
}

bool is_growing(const CheckInput& input, const WatchedCable& cable) {
    return grows(input, cable, flap) || grows(input, cable, signal_error) || grows(input, cable, discard);
}

Findings saturated(const CheckInput& input) {
    const auto judge = [&](const WatchedCable& cable, const CounterSpec& spec,
                           Reading reading) -> std::optional<Severity> {
        if (!reading.saturated() || spec.counts_traffic() || is_growing(input, cable)) return std::nullopt;
        return spec.role == wait || spec.role == echo ? Severity::note : Severity::warning;
    };
    return by_reading(input, judge, "a counter is stuck at its highest value, so new counts cannot be seen: {}",
                      Hint{"Clear it, and run this again", Advice::clear_counter});
}

Findings old_errors(const CheckInput& input) {
    const auto judge = [&](const WatchedCable& cable, const CounterSpec& spec, Reading reading) {
        return spec.counts_errors() && !reading.saturated() && !is_growing(input, cable) ? std::optional(Severity::note)
                                                                                         : std::nullopt;
    };
    return by_reading(input, judge, "counts of unknown age, where a healthy link has none: {}",
                      Hint{"Nothing, unless they grow", Advice::keep_watch});
}

Findings unread(const CheckInput& input) {
    Findings findings;
    std::set<Guid> seen;
    for (const Problem& problem : input.snapshot.counter_problems) {
        // A port without a LID of its own is another check's business.
        const Cause cause = problem.error.cause;
        if (cause == Cause::port_down || cause == Cause::inconsistent || cause == Cause::no_access ||
            !seen.insert(problem.node_guid).second)
            continue;
        findings.push_back({cause == Cause::unsupported ? Severity::note : Severity::warning,
                            {{{problem.node_name, problem.node_guid, problem.node_guid, problem.port}}},
                            problem.error.message,
                            problem.part == Problem::Part::local
                                ? problem.error.hint
                                : Hint{"Check the route there; if that is whole, the node's performance agent is stuck",
                                       Advice::trace_route}});
    }
    // Counters are asked for by LID, so one dead switch or one hole in the routes silences many nodes.
    const bool explained =
        !stuck_ports(input.snapshot).empty() ||
        std::ranges::any_of(input.snapshot.fabrics, [](const FabricSnapshot& fabric) {
            const auto is_gap = [](const Gap& gap) { return gap.kind == Gap::Kind::silent_peer && gap.is_a_fault(); };
            return std::ranges::count_if(fabric.topology.gaps, is_gap) > 1 ||
                   std::ranges::any_of(fabric.topology.lost_links, [](const LostLink& link) { return !link.since; }) ||
                   (fabric.routes && !fabric.routes->faults.empty());
        });
    if (findings.size() <= (explained ? 0U : 3U)) return findings;
    Finding all{explained ? Severity::note : std::ranges::max(findings, {}, &Finding::severity).severity,
                {},
                "the counters of " + counted(findings.size(), "node") + " cannot be read",
                explained ? "Their routes probably cross the fault above: run this again once it is mended"
                          : Hint{"Check the routes to them", Advice::check_routes}};
    all.facts = compared(0, findings.size(), "nodes");
    for (const Finding& each : findings) all.places.push_back(with_figure(each.places[0], each.evidence));
    return {all};
}

constexpr std::array<Check, 10> counter_table{{
    {"link-flap", Need::growth, flapping},
    {"link-errors", Need::growth, link_errors},
    {"discards", Need::growth, discarding},
    {"congestion", Need::growth, congestion},
    {"counter-saturated", Need::counters, saturated},
    {"counters-unreadable", Need::counters, unread},
    {"old-errors", Need::counters, old_errors},
    {"driver-errors", Need::driver_counters, driver_errors},
    {"retransmissions", Need::driver_counters, retransmissions},
    {"congestion-notifications", Need::driver_counters, notifications},
}};

}  // namespace

End end_of(const PortSample& port) {
    return {port.facts.name, port.facts.node_guid, port.facts.guid, port.id.number, port.id.device, "",
            port.facts.panel};
}

std::string period_of(const Activity& each) {
    const std::string span = each.seconds < 90 ? fmt::format("{:.2g} s", each.seconds)
                                               : to_rough_string(seconds(static_cast<long>(each.seconds)));
    return "in " + span + (each.from_history ? " of history" : "");
}

Count growth_of(const Activity& each, std::string_view counter, std::uint64_t amount) {
    return {std::string(counter), end_of(each.port), amount, each.seconds, each.from_history};
}

std::vector<Count> largest_first(std::vector<Count> counts) {
    std::ranges::stable_sort(counts, std::greater(), &Count::amount);
    return counts;
}

Place WatchedCable::place() const {
    const PortSample& near = seen[0]->port;
    if (!near.facts.peer_guid) return {end_of(near)};
    const auto far = std::ranges::find_if(seen, [&](const Activity* each) { return each->port.id != near.id; });
    return {
        end_of(near),
        far != seen.end()
            ? end_of((*far)->port)
            : End{near.facts.peer_name, {}, near.facts.peer_guid, near.facts.peer_port, "", "", near.facts.peer_panel}};
}

std::vector<WatchedCable> watched_cables(const Snapshot& snapshot) {
    std::map<std::pair<PortId, PortId>, WatchedCable> grouped;
    for (const Activity& each : snapshot.activity) {
        const PortId peer = each.port.facts.peer();
        grouped[std::minmax(each.port.id, peer)].seen.push_back(&each);
    }
    std::vector<WatchedCable> cables;
    cables.reserve(grouped.size());
    for (auto& entry : grouped) cables.push_back(std::move(entry.second));
    return cables;
}

std::span<const Check> counter_checks() { return counter_table; }

}  // namespace diag

// The metrics of a collector's run.
#include <algorithm>
#include <map>

#include "render/metric_sources.hpp"

namespace diag::metrics {
namespace {

using Part = Problem::Part;

double in_seconds(milliseconds span) { return static_cast<double>(span.count()) / 1000; }

std::string collector_label(Part part) {
    switch (part) {
        case Part::local: return metric_labels({{"collector", "local"}});
        case Part::discovery: return metric_labels({{"collector", "ibnetdiscover"}});
        case Part::switches: return metric_labels({{"collector", "switch"}});
        case Part::adapters: break;
    }
    return metric_labels({{"collector", "hca"}});
}

void for_each_collector(MetricOutput& out, Scope scope, const auto& value_for) {
    for (const Part part : {Part::local, Part::discovery, Part::switches, Part::adapters}) {
        if (part == Part::local ? scope.local : scope.fabric) out.add(collector_label(part), value_for(part));
    }
}

void count_problems(MetricOutput& out, const MetricsInput& input, bool timeouts) {
    for_each_collector(out, input.scope, [&](Part part) {
        return static_cast<std::uint64_t>(std::ranges::count_if(input.sample.problems, [&](const Problem& problem) {
            const bool is_timeout = problem.error.cause == Cause::timeout || problem.error.cause == Cause::deadline;
            return problem.part == part && is_timeout == timeouts;
        }));
    });
}

}  // namespace

void start_time(MetricOutput& out, const MetricsInput& input) {
    for_each_collector(out, input.scope, [&](Part) { return in_seconds(input.sample.time.time_since_epoch()); });
}

void reading_time(MetricOutput& out, const MetricsInput& input) {
    for_each_collector(out, input.scope, [&](Part) { return in_seconds(input.sample.duration); });
}

void run_errors(MetricOutput& out, const MetricsInput& input) { count_problems(out, input, false); }
void run_timeouts(MetricOutput& out, const MetricsInput& input) { count_problems(out, input, true); }

void store_errors(MetricOutput& out, const MetricsInput& input) {
    for_each_collector(out, input.scope, [&](Part) { return std::uint64_t{!input.stored}; });
}

void topology_age(MetricOutput& out, const MetricsInput& input) {
    const milliseconds age = input.sample.time - input.sample.topology_time.value_or(input.sample.time);
    if (input.scope.fabric) out.add(collector_label(Part::discovery), in_seconds(std::max(age, milliseconds(0))));
}

void findings(MetricOutput& out, const MetricsInput& input) {
    if (input.diagnosis == nullptr) return;
    const Diagnosis& diagnosis = *input.diagnosis;

    std::map<std::pair<std::string_view, std::string_view>, std::uint64_t> counts;
    for (const std::string_view check : diagnosis.checked()) {
        for (const Severity severity : {Severity::note, Severity::warning, Severity::critical})
            counts[{check, name_of(severity)}] = 0;
    }
    for (const Finding& finding : diagnosis.findings)
        ++counts[{finding.check, finding.acknowledged ? "acknowledged" : name_of(finding.severity)}];

    for (const auto& [key, count] : counts)
        out.add(metric_labels({{"check", key.first}, {"severity", key.second}}), count);
}

void manager_counts(MetricOutput& out, const MetricsInput& input) {
    for (std::size_t subnet = 0; subnet < input.fabric_names.size(); ++subnet) {
        const Traits& traits = input.sample.subnets[subnet].traits;
        for (const Trait::Kind kind : {Trait::Kind::master, Trait::Kind::standby}) {
            const std::uint64_t count =
                count_of(traits.all, [&](const auto& entry) { return entry.first.kind == kind; });
            if (traits.known.contains(kind))
                out.add(metric_labels({{"state", name_of(kind)}, {"fabric", input.fabric_names[subnet]}}), count);
        }
    }
}

void master_info(MetricOutput& out, const MetricsInput& input) {
    for (std::size_t subnet = 0; subnet < input.fabric_names.size(); ++subnet) {
        for (const auto& [key, trait] : input.sample.subnets[subnet].traits.all) {
            if (key.kind == Trait::Kind::master)
                out.add_flag(metric_labels(
                    {{"guid", to_string(key.guid)}, {"name", trait.name}, {"fabric", input.fabric_names[subnet]}}));
        }
    }
}

void out_of_service(MetricOutput& out, const MetricsInput& input) {
    for (std::size_t subnet = 0; subnet < input.fabric_names.size(); ++subnet) {
        const Traits& traits = input.sample.subnets[subnet].traits;
        const auto is_disabled = [&](const PortId& id) {
            return traits.all.contains({Trait::Kind::disabled, id.guid, id.number});
        };

        // The end "a" is the port that was disabled.
        std::set<PortId> written;
        const auto add = [&](const PortId& id, std::string_view name, std::string_view state, std::string_view end) {
            if (id.guid && written.insert(id).second)
                out.add_flag(metric_labels({{"guid", to_string(id.guid)},
                                            {"port", std::to_string(id.number)},
                                            {"name", name},
                                            {"state", state},
                                            {"end", end},
                                            {"fabric", input.fabric_names[subnet]}}));
        };

        for (const Isolation& each : input.isolations) {
            for (const auto& [near, far] : each.links) {
                if (!traits.switches.contains(near.node_guid) ||
                    (each.state == Isolation::State::disabling && !is_disabled(near.id())))
                    continue;

                const std::string_view state = is_disabled(near.id()) ? "isolated" : "enabled_again";
                add(near.id(), near.name, state, "a");
                add(far.id(), far.name, state, "b");
            }
        }

        for (const Vanished& port : input.vanished) {
            if (!is_disabled(port.id)) continue;
            add(port.id, port.facts.name, "disabled", "a");
            add(port.facts.peer(), port.facts.peer_name, "disabled", "b");
        }
    }
}

}  // namespace diag::metrics

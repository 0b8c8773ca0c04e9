#include "cli/cable_options.hpp"
#include "cli/check_options.hpp"
#include "cli/host_options.hpp"
#include "cli/ledger_option.hpp"
#include "cli/verdict.hpp"
#include "ibisolate/commands.hpp"
#include "render/finding_records.hpp"
#include "workflows/survey.hpp"

namespace diag::cli::ibisolate {
namespace {

// Links that harm the jobs on them more than their absence would.
constexpr auto harmful =
    std::to_array<std::string_view>({"link-flap", "link-errors", "link-degraded", "link-slow", "cable-ber"});

Snapshot look_at_fabric(Tool& tool) {
    SurveyOptions options{.host_ports = tool.port_selector(),
                          .names = tool.names(),
                          .host_pattern = host_pattern(tool),
                          .ask_fdr10 = tool.config().ask_fdr10,
                          .window = tool.args.duration("window"),
                          .isolations = open_isolations(tool.args, tool.log)};
    if (tool.args.has("cables")) options.cables = vendor_keys(tool.args);
    if (const auto paths = histories_in(tool.args); !paths.empty())
        options.history = {paths, start_of_history(tool.args)};

    Snapshot snapshot = survey(tool.access(), std::move(options)).or_throw();
    if (snapshot.fabrics.empty() || !snapshot.fabrics[0].whole)
        fail(snapshot.gaps.empty() ? Error{Cause::unsupported, "this host is on no InfiniBand subnet"}
                                   : snapshot.gaps[0].error);
    return snapshot;
}

// A finding about many links has another cause than a cable.
std::optional<PortRef> port_at_fault(const Finding& finding, const Topology& topology) {
    if (finding.severity == Severity::note || finding.acknowledged || finding.places.size() != 1 ||
        std::ranges::count(harmful, finding.check) == 0)
        return std::nullopt;

    for (const End& end : finding.places[0]) {
        const auto at = topology.find(end.node_guid, end.port.value_or(0));
        if (at && at->port != 0) return at;
    }
    return std::nullopt;
}

}  // namespace

void propose(Tool& tool) {
    const IsolationLimits limits = limits_in(tool.args);
    CommandLine checks;
    add_checks_file(tool, "checks", checks);
    const CheckSettings settings = check_settings(checks);

    Snapshot snapshot = look_at_fabric(tool);
    const Diagnosis diagnosis = judge(snapshot, settings, checks, tool.log);
    for (const Problem& unknown : diagnosis.unknowns) tool.report(unknown);

    Value::List records;
    std::set<PortRef> seen;
    for (const Finding& finding : diagnosis.findings) {
        const auto at = port_at_fault(finding, snapshot.fabrics[0].topology);
        if (!at || seen.contains(*at)) continue;
        seen.insert({*at, snapshot.fabrics[0].topology.port(*at).peer.value_or(*at)});

        // Each is judged as if those above it had been carried out.
        const auto plan = plan_isolation(snapshot, *at, limits);
        std::vector<std::string> refusals;
        for (const Error& refusal : plan ? plan->refusals : std::vector{plan.error()})
            refusals.push_back(refusal.message);
        if (refusals.empty()) snapshot.isolations.push_back(plan->entry);

        const End near = end_of(snapshot.fabrics[0].topology, *at, snapshot.names);
        const std::string command =
            fmt::format("ibisolate {} {} --apply --reason {}", to_string(near.node_guid), at->port, finding.id);
        const bool costs_a_rail = plan && !plan->effect.lose_a_rail.empty();
        tool.print("{}: {}\n    at {}\n    {}\n{}\n", finding.check, printable(finding.evidence),
                   printable(to_string(finding.places[0])),
                   refusals.empty() ? "run: " + command : "cannot be isolated: " + printable(join(refusals, "; ")),
                   costs_a_rail && refusals.empty()
                       ? "    that costs " + plan->effect.lose_a_rail[0] + " a rail, so drain it first\n"
                       : "");
        records.emplace_back(Record{{"finding", diag::record_of(finding)},
                                    {"command", refusals.empty() ? Value(command) : Value()},
                                    {"lose_a_rail", plan ? Value::list_of(plan->effect.lose_a_rail) : Value()},
                                    {"refusals", Value::list_of(refusals)}});
    }

    tool.write(records.empty() ? "No finding calls for isolating a link.\n" : "Nothing was changed.\n");
    tool.add("proposals", std::move(records));
}

}  // namespace diag::cli::ibisolate

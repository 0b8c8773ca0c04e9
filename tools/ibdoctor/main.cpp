#include "cli/cable_options.hpp"
#include "cli/check_help.hpp"
#include "cli/check_options.hpp"
#include "cli/host_options.hpp"
#include "cli/options_file.hpp"
#include "cli/state_paths.hpp"
#include "cli/sweep_options.hpp"
#include "core/near_miss.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "workflows/survey.hpp"

#include "cli/ledger_option.hpp"
#include "formats/plans/plan_file.hpp"
#include "ibdoctor/callers.hpp"
#include "ibdoctor/diagnosis_output.hpp"
#include "ibdoctor/exit_relay.hpp"
#include "ibdoctor/follow_up.hpp"
#include "ibdoctor/output_files.hpp"
#include "ibdoctor/summary.hpp"
#include "render/table.hpp"
#include "store/sightings.hpp"

namespace diag::cli {
namespace {

constexpr std::string_view state_name = "ibdoctor.json";

ToolSpec spec() {
    const Options own{
        {Option::ours, "local", "", "check only this host and its own links"},
        {Option::ours, "routes", "", "also check the routes between all hosts"},
        {Option::ours, "cables", "",
         "also check the cables' light levels and bit error rates, and the firmware versions"},
        {Option::ours, "hosts", "LIST",
         "check only these hosts, by name as in gpu[01-16] or by address, and the links between them"},
        {Option::ours, "expect", "FILE", "compare the cabling with this plan or saved fabric; may be repeated"},
        {Option::ours, "plan-columns", "LIST",
         "say which columns of a CSV plan hold the cables' ends, as in from=Leaf,from-port=B,to=Host,to-port=D"},
        {Option::ours, "db", "FILE", "also look for errors in this ibcollect history; may be repeated"},
        {Option::ours, "until", "TIME", "look in the history only up to this time"},
        {Option::ours, "new-since", "FILE",
         "compare with the saved --json output of an earlier run, and show only the findings that are new or gone"},
        {Option::ours, "ack", "ID",
         "acknowledge the finding with this ID, so that it does not count for a while; needs --for and --reason, and "
         "may be repeated"},
        {Option::ours, "for", "TIME", "with --ack, set the finding aside for this long, or until it gets worse"},
        {Option::ours, "reason", "TEXT", "with --ack, record why the finding is set aside"},
        {Option::ours, "unack", "ID", "withdraw an acknowledgement, so that the finding counts again"},
        {Option::ours, "list-acks", "", "list the acknowledged findings"},
        {Option::ours, "load-cache", "FILE",
         "check this saved fabric, bundle or ibdiagnet output instead of the live fabric"},
        {Option::ours, "brief", "", "print only a one-line verdict"},
        {Option::ours, "format", "npd|nagios|drain",
         "check only this host, quickly, and answer as node-problem-detector or Nagios expects, or with a reason for "
         "draining the node"},
        {Option::ours, "csv", "", "print a work list as CSV, with a row for each cable that needs attention"},
        {Option::ours, "bundle", "FILE",
         "also save all that was read in FILE, which --load-cache can check on another machine"},
        {Option::ours, "anonymize", "", "replace the names, GUIDs, addresses and serial numbers in the bundle"},
        {Option::ours, "html", "FILE", "also write the report to FILE as a web page"},
        {Option::ours, "list-checks", "", "list the checks and their families"},
        {Option::ours, "explain", "CHECK", "say what triggers this check, what the usual causes are, and what to do"},
        {Option::ours, "options", "FILE", fmt::format("read options from FILE, not {}", default_checks_path)},
    };
    return {"ibdoctor",
            "",
            "Says what is wrong with the fabric or this host, and which cable to touch.",
            {.help = 0, .usage = 3, .failure = 3, .partial = 3},
            own + load_routes_option() + check_options() + skip_sl_option() + port_options(),
            {},
            "list every finding, and all that was not judged"};
}

void check_usage(const CommandLine& args) {
    if (!args.operands.empty()) fail({Cause::usage, "it takes options only"});
    if (args.has("ack") != args.has("for") || args.has("ack") != args.has("reason"))
        fail({Cause::usage, "--ack, --for and --reason go together"});
    for (const auto& [one, other] : {std::pair{"anonymize", "bundle"}, {"plan-columns", "expect"}}) {
        if (args.has(one) && !args.has(other)) fail({Cause::usage, fmt::format("--{} needs --{}", one, other)});
    }
    for (const auto& [one, other] : {std::pair{"local", "routes"},
                                     {"local", "hosts"},
                                     {"local", "expect"},
                                     {"local", "load-cache"},
                                     {"format", "routes"},
                                     {"format", "hosts"},
                                     {"format", "expect"},
                                     {"format", "json"},
                                     {"format", "csv"},
                                     {"format", "brief"},
                                     {"format", "ack"},
                                     {"csv", "json"},
                                     {"csv", "brief"},
                                     {"ports", "hosts"},
                                     {"rate", "hosts"}}) {
        if (args.has(one) && args.has(other))
            fail({Cause::usage, fmt::format("--{} does not go with --{}", one, other)});
    }
}

// Another machine's tree has no place in this host's own state.
StateFile state_file(Tool& tool) {
    const std::string& root = tool.sysfs().options().root;
    const std::string origin = root == "/sys" || real_path(root) == "/sys" ? "" : real_path(root);
    if (const auto path = tool.args.value("state")) return {*path, false, origin};
    return {origin.empty() && tool.args.has("local") ? state_path_to_write(state_name) : "", true};
}

// What root's runs have seen holds for every user, and for a check of the whole fabric too.
HostMemory recall(Tool& tool, Snapshot& snapshot, const StateFile& own, milliseconds hold) {
    if (tool.saved() != nullptr || !snapshot.host) return {};

    std::set paths{own.path};
    if (own.is_ours && tool.sysfs().options().root == "/sys")
        paths.insert({state_path_to_read(state_name), system_state_path(state_name)});

    HostMemory all;
    for (const std::string& path : paths) {
        HostMemory memory = of_chosen_ports(StateFile{path, false, own.origin}.memory(), tool.sysfs(),
                                            tool.port_selector(Tool::Defaults::none));

        // A survey of this host has added those of its own file.
        if (path != own.path || !tool.args.has("local"))
            add_earlier_errors(snapshot, memory.errors, hold, Continuity::overlapping);
        std::ranges::move(memory.raised, std::back_inserter(all.raised));
        std::ranges::move(memory.errors, std::back_inserter(all.errors));
    }
    return all;
}

SurveyOptions survey_options(Tool& tool, std::vector<std::string> job, const CheckSettings& settings) {
    const CommandLine& args = tool.args;
    const bool local = args.has("local");
    SurveyOptions options{
        .scope = local ? SurveyOptions::Scope::host : SurveyOptions::Scope::subnet,
        .host_ports = tool.port_selector(local ? Tool::Defaults::none : Tool::Defaults::from_config),
        .needs_a_device = !args.has("ports"),
        .needs_counters = !std::ranges::all_of(
            checks_named("counters"), [&](const Check* check) { return settings.skipped.contains(check->name); }),
        .routes = args.has("routes"),
        .job = std::move(job),
        .names = tool.names(),
        .host_pattern = host_pattern(tool),
        .ask_fdr10 = tool.config().ask_fdr10,
        .window = args.duration("window"),
        .time_limit = args.duration("deadline"),
        .state = state_file(tool),
        .keeps_first_readings = args.has("bundle"),
        .settings = settings,
        .may_ask_sa = !args.has("format")};
    const WallTime until =
        args.has("until") ? parse_moment(*args.value("until"), wall_now()).or_throw() : WallTime::max();
    const WallTime since =
        parse_moment(args.value("since").value_or("24h"), args.has("since") ? wall_now() : std::min(until, wall_now()))
            .or_throw();
    if (since > until) fail({Cause::usage, "--since is after --until"});
    if (args.has("cables")) options.cables = vendor_keys(args);
    if (args.has("db")) options.history = {args.values("db"), since, until, args.has("since")};
    options.addresses =
        look_up_hosts(options.job, tool.sysfs(),
                      {default_state_path(default_sightings_name), system_state_path(default_sightings_name)})
            .or_throw();
    if (Saved* saved = tool.saved()) options.saved = std::move(saved->snapshot);

    // This machine's own ledger is not about a saved fabric.
    if (!options.saved && !local) options.isolations = open_isolations(args, tool.log);
    if (options.saved && args.has("ledger")) options.saved->isolations = open_isolations(args, tool.log);
    const auto columns = args.value("plan-columns");
    options.expected =
        load_expectations(args.values("expect"), columns ? parse_plan_columns(*columns).or_throw() : PlanColumns())
            .or_throw();
    return options;
}

void run(Tool& tool, const Caller* caller) {
    CommandLine& args = tool.args;
    if (args.has("list-checks")) return list_checks(tool);
    if (const auto name = args.value("explain")) return explain_checks(tool, *name);
    check_usage(args);  // before the file is read, since it serves every scope
    if (caller != nullptr && !args.has("load-cache")) {
        args.add_default("local", "");
        args.add_default("deadline", caller->deadline);
    }
    std::vector<std::string> job = chosen_hosts(args, Addresses::taken);
    if (!args.has("db") && (args.has("since") || args.has("until"))) args.add_default("db", default_history_to_read());
    for (const char* option : {"ports", "rate"}) {
        if (args.has(option) && tool.saved() != nullptr && !tool.saved()->snapshot.host)
            fail({Cause::usage,
                  fmt::format("--{} does not go with a saved fabric that lacks a host's own ports", option)});
    }
    // This machine's own options are not about the place that a bundle comes from.
    const bool has_bundle = tool.saved() != nullptr && tool.saved()->settings;
    if (args.has("options") || !has_bundle) add_checks_file(tool, "options", args);
    if (has_bundle) add_bundled_settings(args, *tool.saved()->settings);

    if (args.has("list-acks")) return list_acknowledgements(tool);
    if (args.has("unack")) return remove_acknowledgements(tool, args.values("unack"));

    // A bad value must not wait for the sweep.
    CheckSettings settings = check_settings(args);
    if (args.has("verbose") || args.has("new-since")) settings.most_listed = SIZE_MAX;
    const auto earlier =
        args.has("new-since") ? std::optional(load_earlier_findings(*args.value("new-since"))) : std::nullopt;

    SurveyOptions options = survey_options(tool, std::move(job), settings);
    const auto history = options.history;
    const StateFile state = options.state;
    Snapshot snapshot = survey(tool.access(), std::move(options)).or_throw();
    const HostMemory memory = recall(tool, snapshot, state, settings.hold);
    Diagnosis diagnosis = judge(snapshot, settings, args, tool.log, memory);
    if (args.has("ack")) return add_acknowledgements(tool, diagnosis, args.values("ack"));

    for (const Problem& unknown : diagnosis.unknowns) tool.report(unknown);
    const auto cleared = earlier ? keep_only_new(diagnosis, *earlier) : std::vector<EarlierFinding>();
    tool.status = static_cast<int>(diagnosis.status());

    if (caller != nullptr) {
        tool.write(caller->answer(snapshot, diagnosis));
        if (diagnosis.status() == Status::critical) tool.status = caller->critical_status;
    } else if (args.has("brief")) {
        tool.write(brief_line(diagnosis) + "\n");
    } else if (args.has("csv")) {
        print_work_list(tool, snapshot, diagnosis);
    } else {
        print_findings(tool, diagnosis);
        if (earlier) print_cleared(tool, cleared);
        if (!snapshot.fabrics.empty() && !snapshot.fabrics[0].job.empty()) print_job(tool, snapshot.fabrics[0]);
        print_plans(tool, snapshot);
        print_summary(tool, snapshot, settings, diagnosis);
    }

    for (Member& member : record_of(snapshot, diagnosis)) tool.add(member.name, std::move(member.value));
    write_files(tool, std::move(snapshot), diagnosis, history);
}

void ibdoctor(Tool& tool, ExitRelay& relay) {
    const Caller* caller = tool.args.has("format") ? &caller_named(*tool.args.value("format")) : nullptr;
    if (caller != nullptr) relay.start(static_cast<int>(Status::unknown));

    // A drain reason must not be empty.
    const Result<void> outcome = capture([&] { run(tool, caller); });
    if (!outcome && caller != nullptr) tool.write(caller->failure(outcome.error()));
    if (!outcome && tool.args.has("brief")) tool.write(unknown_line(outcome.error()) + "\n");
    outcome.or_throw();
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) {
    using namespace diag::cli;
    ExitRelay relay;
    return relay.finish(run_tool(argc, argv, spec(), [&](Tool& tool) { ibdoctor(tool, relay); }));
}

#include "cli/host_options.hpp"
#include "cli/options_file.hpp"
#include "collect/recall.hpp"
#include "collect/survey.hpp"
#include "core/near_miss.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"
#include "fabric/formats/saved.hpp"
#include "ibdoctor/check_help.hpp"
#include "ibdoctor/diagnosis_output.hpp"
#include "render/html_page.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

constexpr const char* default_options_path = "/etc/fabric-diags/ibdoctor.conf";

Options file_options() {
    return Options{
               {Option::ours, "only", "LIST", "run only these checks or families"},
               {Option::ours, "skip", "LIST", "leave these out"},
               {Option::ours, "severity", "CHECK:LEVEL", "make a check's findings a note, a warning or critical"},
               {Option::ours, "window", "TIME", "watch the counters for this long (1s)"},
               {Option::ours, "deadline", "TIME", "give up after this long (with --local, 10s and the window)"},
               {Option::ours, "ports", "N", "this host should have N active rails"},
               {Option::ours, "rate", "GBPS", "each should run at least this fast"},
               {Option::ours, "role", "PORTS:ROLE", "take these local ports for rail, auxiliary or unused ones"},
               {Option::ours, "state", "FILE", "where --local keeps the counters of its last run"},
               {Option::ours, "since", "TIME", "with --db, look this far back (24h)"},
               {Option::ours, "least-errors", "N", "warn from this many new errors on (1)"},
               {Option::ours, "critical-errors", "N", "this many are critical (1000)"},
               {Option::ours, "critical-flaps", "N", "this many flaps are critical (3)"},
               {Option::ours, "wait-ticks", "N", "this many PortXmitWait ticks a second are congestion (1000000)"},
               {Option::ours, "notifications", "N", "and so are this many RoCE notifications a second (1000)"},
               {Option::ours, "locked-memory", "MIB", "report a locked-memory limit below this (1024)"},
           } +
           host_options();
}

ToolSpec spec() {
    const Options own{
        {Option::ours, "local", "", "check only this host and its own links"},
        {Option::ours, "routes", "", "also check the routes between all hosts"},
        {Option::ours, "hosts", "LIST", "check only these hosts and the links between them"},
        {Option::ours, "expect", "FILE", "compare the cabling with this saved fabric"},
        {Option::ours, "db", "FILE", "also look for errors in this ibcollect history"},
        {Option::ours, "load-cache", "FILE", "check this saved fabric instead"},
        {Option::ours, "brief", "", "print one line"},
        {Option::ours, "html", "FILE", "also write a page for a ticket"},
        {Option::ours, "list-checks", "", "list the checks"},
        {Option::ours, "explain", "CHECK", "say when a check finds something, why, and what to do"},
        {Option::ours, "options", "FILE", fmt::format("read options from FILE, not {}", default_options_path)},
    };
    return {"ibdoctor",
            "",
            "Says what is wrong with the fabric or this host, and which cable to touch.",
            {.help = 0, .usage = 3, .failure = 3, .partial = 3},
            own + file_options() + port_options()};
}

CheckChoice choice_of(const CommandLine& args) {
    CheckChoice choice;
    const auto named_in = [](const std::string& list) {
        std::set<std::string_view> names;
        for (const std::string_view word : split(list, ','))
            std::ranges::copy(checks_named(trim(word)), std::inserter(names, names.end()));
        return names;
    };
    const std::set<std::string_view> wanted = named_in(args.value("only").value_or("all"));
    std::ranges::set_difference(named_in("all"), wanted, std::inserter(choice.skipped, choice.skipped.end()));
    for (const std::string& list : args.values("skip")) choice.skipped.merge(named_in(list));
    for (const std::string& setting : args.values("severity")) {
        const auto parts = split(setting, ':');
        constexpr std::array levels{Severity::note, Severity::warning, Severity::critical};
        const auto* level = std::ranges::find_if(
            levels, [&](Severity each) { return equals_any_case(trim(parts.back()), name_of(each)); });
        if (parts.size() != 2 || level == levels.end())
            fail({Cause::usage, "--severity takes a check and note, warning or critical, as in congestion:note"});
        for (const std::string_view name : named_in(std::string(parts[0]))) choice.severities[name] = *level;
    }
    return choice;
}

std::vector<RoleRule> role_rules(const CommandLine& args) {
    std::vector<RoleRule> rules;
    for (const std::string& setting : args.values("role")) {
        const auto colon = setting.rfind(':');
        const auto role = parse_port_role(trim(std::string_view(setting).substr(colon + 1)));
        if (colon == std::string::npos || colon == 0 || !role)
            fail(
                {Cause::usage, "--role takes ports and rail, auxiliary or unused, as in mlx5_0,mlx5_1:auxiliary; not " +
                                   quote(setting)});
        for (const std::string_view pattern : split(std::string_view(setting).substr(0, colon), ','))
            rules.push_back({std::string(trim(pattern)), *role});
    }
    return rules;
}

Tuning tuning_of(const CommandLine& args) {
    Tuning tuning{.ports = args.number("ports", 0, 4096),
                  .rate_gbps = args.number("rate", 1, 100'000),
                  .roles = role_rules(args)};
    for (const auto& [name, value] : {std::pair{"least-errors", &tuning.least_errors},
                                      {"critical-errors", &tuning.critical_errors},
                                      {"critical-flaps", &tuning.critical_flaps},
                                      {"wait-ticks", &tuning.wait_ticks_per_second},
                                      {"notifications", &tuning.notifications_per_second},
                                      {"locked-memory", &tuning.locked_memory_mib}})
        *value = args.number(name, 1, UINT64_MAX).value_or(*value);
    return tuning;
}

void check_usage(const CommandLine& args) {
    if (!args.operands.empty()) fail({Cause::usage, "it takes options only"});
    for (const auto& [one, other] : {std::pair{"local", "routes"},
                                     {"local", "hosts"},
                                     {"local", "expect"},
                                     {"local", "load-cache"},
                                     {"load-cache", "routes"},
                                     {"load-cache", "hosts"},
                                     {"ports", "hosts"},
                                     {"ports", "load-cache"},
                                     {"rate", "hosts"},
                                     {"rate", "load-cache"}}) {
        if (args.has(one) && args.has(other))
            fail({Cause::usage, fmt::format("--{} does not go with --{}", one, other)});
    }
}

// Another machine's tree has no place in this host's own state.
StateFile state_file(Tool& tool) {
    const std::string& root = tool.sysfs().options().root;
    const std::string origin = root == "/sys" || real_path(root) == "/sys" ? "" : real_path(root);
    if (const auto path = tool.args.value("state")) return {*path, false, origin};
    return {origin.empty() ? default_state_path("ibdoctor.json") : "", true};
}

SurveyOptions survey_options(Tool& tool, std::vector<std::string> job, const CheckChoice& choice) {
    const CommandLine& args = tool.args;
    const bool local = args.has("local");
    SurveyOptions options{
        .scope = local ? SurveyOptions::Scope::host : SurveyOptions::Scope::subnet,
        .host_ports = tool.port_selector(local ? Tool::Defaults::none : Tool::Defaults::from_config),
        .needs_a_device = !args.has("ports"),
        .needs_counters = !std::ranges::all_of(counter_checks(),
                                               [&](const Check& check) { return choice.skipped.contains(check.name); }),
        .routes = args.has("routes"),
        .job = std::move(job),
        .names = tool.names(),
        .host_pattern = host_pattern(tool),
        .ask_fdr10 = tool.config().ask_fdr10,
        .window = args.duration("window"),
        .time_limit = args.duration("deadline"),
        .state = state_file(tool)};
    const WallTime since = parse_moment(args.value("since").value_or("24h"), wall_now()).or_throw();
    if (const auto path = args.value("db")) options.history = {*path, since};
    if (const auto path = args.value("load-cache")) options.saved = load_topology(*path).or_throw();
    if (const auto path = args.value("expect")) options.expected = load_topology(*path).or_throw();
    return options;
}

void write_page(const std::string& path, Snapshot& snapshot, const Diagnosis& diagnosis,
                const std::optional<SurveyOptions::HistorySpan>& span) {
    if (span) {
        History history = History::open(span->path, {.since = span->since}).or_throw();
        std::vector<PortId> ports;
        for (const auto& [id, end] : ports_to_look_at(snapshot, diagnosis)) ports.push_back(id);
        add_timelines(snapshot, history, ports).or_throw();
    }
    replace_file(path, html_page(snapshot, diagnosis, summary_of(snapshot, diagnosis))).or_throw();
}

void run(Tool& tool) {
    CommandLine& args = tool.args;
    if (args.has("list-checks")) return list_checks(tool);
    if (const auto name = args.value("explain")) return explain_checks(tool, *name);
    check_usage(args);  // before the file is read, since it serves every scope
    std::vector<std::string> job = chosen_hosts(args);
    const auto given =
        read_options_file(tool, default_options_path,
                          file_options() + production_options() + Options{{Option::ours, "exclude", "X", ""}});
    for (auto next = given.rbegin(); next != given.rend(); ++next) args.add_default(next->first, next->second);
    const Tuning tuning = tuning_of(args);
    const CheckChoice choice = choice_of(args);

    SurveyOptions options = survey_options(tool, std::move(job), choice);
    const auto history = options.history;
    Snapshot snapshot = survey(tool.access(), std::move(options)).or_throw();
    for (const Problem& gap : snapshot.gaps) tool.report(gap);
    Diagnosis diagnosis = diagnose(snapshot, tuning, choice);
    for (Finding& finding : diagnosis.findings) finding.next_step = in_tool_words(finding.next_step);
    for (auto& [check, reason] : diagnosis.not_checked) reason = in_tool_words(reason);
    if (diagnosis.checked.empty())
        fail({Cause::bad_input, "none of the chosen checks can run",
              "Routing needs --routes, and most of cabling --expect"});
    if (diagnosis.count(Severity::warning) != 0) tool.status = 1;
    if (diagnosis.count(Severity::critical) != 0) tool.status = 2;
    if (args.has("brief")) {
        tool.write((tool.status == 3 ? unknown_line(snapshot.gaps.at(0).error) : brief_line(diagnosis)) + "\n");
    } else {
        print_findings(tool, diagnosis);
        if (args.has("hosts")) print_job(tool, snapshot.fabrics[0]);
        print_summary(tool, snapshot, diagnosis);
    }
    if (snapshot.host) tool.add("ports", port_records(*snapshot.host, diagnosis));
    tool.add("status", std::array{"ok", "warning", "critical", "unknown"}.at(static_cast<std::size_t>(tool.status)));
    tool.add("summary", summary_of(snapshot, diagnosis));
    tool.add("findings", Value::list_of(diagnosis.findings, [](const Finding& finding) { return record_of(finding); }));
    tool.add("checked", Value::list_of(diagnosis.checked));
    tool.add("not_checked", Value::list_of(diagnosis.not_checked, [](const auto& each) {
                 return Record{{"check", each.first}, {"reason", each.second.text}};
             }));
    if (const auto path = args.value("html")) write_page(*path, snapshot, diagnosis, history);
}

// A drain reason must not be empty.
void ibdoctor(Tool& tool) {
    const Result<void> outcome = capture([&] { run(tool); });
    if (!outcome && tool.args.has("brief")) tool.write(unknown_line(outcome.error()) + "\n");
    outcome.or_throw();
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibdoctor); }

#include "cli/check_options.hpp"

#include "cli/cable_options.hpp"
#include "cli/check_help.hpp"
#include "cli/host_options.hpp"
#include "cli/ledger_option.hpp"
#include "cli/options_file.hpp"
#include "core/text.hpp"

namespace diag::cli {
namespace {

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

Checks checks_in(std::string_view list) {
    Checks checks;
    for (const std::string_view word : split(list, ','))
        std::ranges::copy(known_checks(trim(word)), std::back_inserter(checks));
    return checks;
}

std::set<std::string_view> skipped_checks(const CommandLine& args) {
    std::set<std::string_view> skipped;
    for (const Check* check : all_checks()) skipped.insert(check->name);
    for (const Check* check : checks_in(args.value("only").value_or("all"))) skipped.erase(check->name);

    for (const std::string& list : args.values("skip")) {
        for (const Check* check : checks_in(list)) skipped.insert(check->name);
    }
    return skipped;
}

std::map<std::string_view, Severity> chosen_severities(const CommandLine& args) {
    constexpr std::array levels{Severity::note, Severity::warning, Severity::critical};

    std::map<std::string_view, Severity> severities;
    for (const std::string& setting : args.values("severity")) {
        const auto parts = split(setting, ':');
        const auto* level = std::ranges::find_if(
            levels, [&](Severity each) { return equals_any_case(trim(parts.back()), name_of(each)); });
        if (parts.size() != 2 || level == levels.end())
            fail({Cause::usage, "--severity takes a check and note, warning or critical, as in congestion:note"});

        for (const Check* check : checks_in(parts[0])) severities[check->name] = *level;
    }
    return severities;
}

// The options that ask for checks by name. A bundle cannot repeat them, since they also say what to read, and so it has
// their names as values of this.
constexpr const char* asked_earlier = "asked-for";
constexpr auto asking_options = std::to_array<std::pair<const char*, const char*>>(
    {{"cables", "optics"}, {"routes", "routing"}, {"hosts", "host-missing"}, {"expect", "node-missing,cable-missing"}});

bool asks_for(const CommandLine& args, const char* option) {
    return args.has(option) || std::ranges::count(args.values(asked_earlier), option) != 0;
}

std::vector<CheckRequest> requests_in(const CommandLine& args) {
    std::vector<CheckRequest> requests;
    for (const auto& [option, checks] : asking_options) {
        if (asks_for(args, option)) requests.push_back({std::string("--") + option, checks_in(checks)});
    }

    const std::string only = args.value("only").value_or("all");
    const auto words = split(only, ',');
    for (const std::string_view word : words) {
        if (!equals_any_case(trim(word), "all"))
            requests.push_back({fmt::format("--only {}", trim(word)), checks_in(word), words.size() > 1});
    }
    return requests;
}

}  // namespace

Options threshold_options() {
    Options options;
    for (const Threshold* each : all_thresholds()) {
        const std::string usual = each->usual ? fmt::format(" (default: {})", *each->usual) : "";
        options.push_back(
            {Option::ours, std::string(each->name), std::string(each->value_name), std::string(each->help) + usual});
    }
    return options;
}

Options check_options() {
    return Options{
               {Option::ours, "only", "LIST", "run only these checks or families of checks, separated by commas"},
               {Option::ours, "skip", "LIST", "do not run these checks or families of checks"},
               {Option::ours, "severity", "CHECK:LEVEL",
                "report a check's findings at this level: note, warning or critical"},
               {Option::ours, "window", "TIME",
                "watch the counters for this long to see whether they grow (default: 1s)"},
               {Option::ours, "deadline", "TIME",
                "stop after this long (default with --local: 10s more than --window)"},
               {Option::ours, "role", "PORTS:ROLE",
                "treat these local ports as rail, auxiliary or unused, as in mlx5_0,mlx5_1:auxiliary"},
               {Option::ours, "state", "FILE",
                "with --local, keep the counters in FILE, so that the next run sees what has grown since"},
               {Option::ours, "hold", "TIME",
                "keep this host's findings about flaps, errors and other events raised for this long (default: 1h)"},
               {Option::ours, "since", "TIME",
                "also look for errors this far back in ibcollect's history (default with --db: 24h)"},
               {Option::ours, "acks", "FILE",
                "keep the findings that --ack sets aside in FILE instead of the default file"},
               {Option::ours, "firmware", "PSID:VERSION",
                "require this firmware on boards of that PSID; a + at the end allows newer ones; may be repeated"},
           } +
           ledger_option() + threshold_options() + cable_options() + host_options();
}

void add_checks_file(const Tool& tool, const char* option, CommandLine& args) {
    const Options allowed = check_options() + production_options() + Options{{Option::ours, "exclude", "X", ""}};
    const auto given = read_options_file(tool, default_checks_path, allowed, option);
    for (auto next = given.rbegin(); next != given.rend(); ++next) args.add_default(next->first, next->second);
}

CheckSettings check_settings(const CommandLine& args) {
    CheckSettings settings{.roles = role_rules(args),
                           .ber_limits = given_ber_limits(args),
                           .skipped = skipped_checks(args),
                           .severities = chosen_severities(args),
                           .requests = requests_in(args)};

    for (const Threshold* each : all_thresholds()) {
        if (const auto value = args.number(each->name, each->least, each->most))
            settings.thresholds[each->name] = *value;
    }

    if (const auto hold = args.value("hold")) {
        const auto span = parse_duration(*hold);  // it may be 0, unlike other times
        if (!span) fail(span.error().in("--hold"));
        settings.hold = *span;
    }

    for (const std::string& list : args.values("firmware")) {
        for (const std::string_view text : split(list, ','))
            settings.firmware.push_back(RequiredFirmware::parse(text).or_throw());
    }
    return settings;
}

BundleSettings settings_for_bundle(const CommandLine& args) {
    // Each of these has been parsed, so it holds only numbers, PSIDs and the names of checks.
    BundleSettings settings;
    for (const char* name : {"skip", "severity", "firmware"}) {
        for (const std::string& value : args.values(name)) settings.emplace_back(name, value);
    }
    if (const auto only = args.value("only")) settings.emplace_back("only", *only);
    for (const auto& [name, value] : check_settings(args).thresholds)
        settings.emplace_back(name, std::to_string(value));

    for (const auto& [option, checks] : asking_options) {
        if (asks_for(args, option)) settings.emplace_back(asked_earlier, option);
    }
    return settings;
}

void add_bundled_settings(CommandLine& args, const BundleSettings& settings) {
    // A bundle comes from a stranger, so none of these names a file.
    constexpr auto others =
        std::to_array<std::string_view>({"only", "skip", "severity", "role", "firmware", asked_earlier});
    for (auto next = settings.rbegin(); next != settings.rend(); ++next) {
        const auto& [name, value] = *next;
        if (std::ranges::count(others, name) != 0 || std::ranges::count(all_thresholds(), name, &Threshold::name) != 0)
            args.add_default(name, value);
    }
}

}  // namespace diag::cli

#include "cli/check_options.hpp"

#include "cli/cable_options.hpp"
#include "cli/check_help.hpp"
#include "cli/host_options.hpp"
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

}  // namespace

Options check_options() {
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
               {Option::ours, "since", "TIME", "also look this far back in the history (24h with --db)"},
               {Option::ours, "acks", "FILE", "where acknowledgements are kept"},
               {Option::ours, "least-errors", "N", "warn from this many new errors on (1)"},
               {Option::ours, "critical-errors", "N", "this many are critical (1000)"},
               {Option::ours, "critical-flaps", "N", "this many flaps are critical (3)"},
               {Option::ours, "wait-ticks", "N", "this many PortXmitWait ticks a second are congestion (1000000)"},
               {Option::ours, "notifications", "N", "and so are this many RoCE notifications a second (1000)"},
               {Option::ours, "paused-percent", "N", "warn if a RoCE port is paused for this share of the time (5)"},
               {Option::ours, "locked-memory", "MIB", "report a locked-memory limit below this (1024)"},
           } +
           cable_options() + host_options();
}

void add_checks_file(const Tool& tool, const char* option, CommandLine& args) {
    const Options allowed = check_options() + production_options() + Options{{Option::ours, "exclude", "X", ""}};
    const auto given = read_options_file(tool, default_checks_path, allowed, option);
    for (auto next = given.rbegin(); next != given.rend(); ++next) args.add_default(next->first, next->second);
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

Tuning tuning_of(const CommandLine& args) {
    Tuning tuning{.ports = args.number("ports", 0, 4096),
                  .rate_gbps = args.number("rate", 1, 100'000),
                  .roles = role_rules(args),
                  .ber_limits = ber_limits(args)};
    for (const auto& [name, value] : {std::pair{"least-errors", &tuning.least_errors},
                                      {"critical-errors", &tuning.critical_errors},
                                      {"critical-flaps", &tuning.critical_flaps},
                                      {"wait-ticks", &tuning.wait_ticks_per_second},
                                      {"notifications", &tuning.notifications_per_second},
                                      {"paused-percent", &tuning.paused_percent},
                                      {"locked-memory", &tuning.locked_memory_mib}})
        *value = args.number(name, 1, UINT64_MAX).value_or(*value);
    return tuning;
}

}  // namespace diag::cli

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
               {Option::ours, "only", "LIST", "run only these checks or families of checks, separated by commas"},
               {Option::ours, "skip", "LIST", "do not run these checks or families of checks"},
               {Option::ours, "severity", "CHECK:LEVEL",
                "report a check's findings at this level: note, warning or critical"},
               {Option::ours, "window", "TIME",
                "watch the counters for this long to see whether they grow (default: 1s)"},
               {Option::ours, "deadline", "TIME",
                "stop after this long (default with --local: 10s more than --window)"},
               {Option::ours, "ports", "N", "report a fault unless this host has N active rails (compute ports)"},
               {Option::ours, "rate", "GBPS", "report a fault if a rail of this host is slower than this many Gb/s"},
               {Option::ours, "role", "PORTS:ROLE",
                "treat these local ports as rail, auxiliary or unused, as in mlx5_0,mlx5_1:auxiliary"},
               {Option::ours, "state", "FILE",
                "with --local, keep the counters in FILE, so that the next run sees what has grown since"},
               {Option::ours, "since", "TIME",
                "also look for errors this far back in ibcollect's history (default with --db: 24h)"},
               {Option::ours, "acks", "FILE",
                "keep the findings that --ack sets aside in FILE instead of the default file"},
               {Option::ours, "least-errors", "N", "warn about a port that has at least N new errors (default: 1)"},
               {Option::ours, "critical-errors", "N", "make the finding critical at N new errors (default: 1000)"},
               {Option::ours, "critical-flaps", "N",
                "make the finding critical if a link has gone down N times (default: 3)"},
               {Option::ours, "wait-ticks", "N",
                "report congestion if PortXmitWait grows by N a second (default: 1000000)"},
               {Option::ours, "notifications", "N",
                "report congestion at N RoCE congestion notifications a second (default: 1000)"},
               {Option::ours, "paused-percent", "N",
                "warn if a RoCE port is paused for N percent of the time (default: 5)"},
               {Option::ours, "locked-memory", "MIB",
                "report it if processes may lock fewer than this many MiB of memory (default: 1024)"},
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

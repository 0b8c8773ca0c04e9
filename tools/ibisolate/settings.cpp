#include <unistd.h>

#include "cli/state_paths.hpp"
#include "ibisolate/commands.hpp"

namespace diag::cli::ibisolate {

IsolationLimits limits_in(const CommandLine& args) {
    const IsolationLimits usual;
    return {args.number("max-share", 0, 100).value_or(usual.percent_of_uplinks),
            args.number("max-links", 0, 10'000).value_or(usual.links)};
}

std::vector<std::string> histories_in(const CommandLine& args) {
    if (args.has("db")) return args.values("db");

    const std::string path = default_history_to_read();
    return args.has("since") || access(path.c_str(), R_OK) == 0 ? std::vector{path} : std::vector<std::string>();
}

WallTime start_of_history(const CommandLine& args) {
    return parse_moment(args.value("since").value_or("24h"), wall_now()).or_throw();
}

}  // namespace diag::cli::ibisolate

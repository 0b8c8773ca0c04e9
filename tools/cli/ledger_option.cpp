#include "cli/ledger_option.hpp"

#include <unistd.h>

#include "store/isolation_ledger.hpp"

namespace diag::cli {

Options ledger_option() {
    return {{Option::ours, "ledger", "FILE", "use FILE as the ledger of isolated links, instead of the default file"}};
}

std::string ledger_path(const CommandLine& args) {
    return args.value("ledger").value_or(default_state_path(default_ledger_name));
}

Isolations open_isolations(const CommandLine& args, const Log& log) {
    Isolations open;
    for (const std::string& path :
         std::set{ledger_path(args), args.value("ledger").value_or(system_state_path(default_ledger_name))}) {
        if (!args.has("ledger") && access(path.c_str(), R_OK) != 0) continue;

        const auto all = load_ledger(path);
        if (all) std::ranges::copy(open_entries(*all), std::back_inserter(open));
        if (!all) log.notice(all.error().message + "; isolated links are not known as such");
    }
    return open;
}

}  // namespace diag::cli

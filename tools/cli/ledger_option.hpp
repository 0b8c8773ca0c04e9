// Where the tools find the ledger of isolated links.
#pragma once

#include "cli/tool.hpp"
#include "model/isolation.hpp"

namespace diag::cli {

Options ledger_option();
std::string ledger_path(const CommandLine& args);

// The open entries of that ledger, and of the system's. A file that cannot be read gets a notice.
Isolations open_isolations(const CommandLine& args, const Log& log);

}  // namespace diag::cli

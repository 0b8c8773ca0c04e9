// A diagnosis as a whole, for ibdoctor and for the service.
#pragma once

#include "checks/acknowledgement.hpp"
#include "checks/raised.hpp"
#include "cli/tool.hpp"

namespace diag::cli {

std::string acknowledgements_path(const CommandLine& args);
Result<std::vector<Acknowledgement>> load_acknowledgements(const std::string& path);  // a missing file has none

// Those that `args` lead to, and whose time is not up. A file that cannot be read gets a notice.
std::vector<Acknowledgement> acknowledgements_in_force(const CommandLine& args, const Log& log);

// The diagnosis in the tools' words, with the acknowledgements that `args` lead to.
Diagnosis judge(const Snapshot& snapshot, const CheckSettings& settings, const CommandLine& args, const Log& log,
                const HostMemory& memory = {});

// "2 critical, 1 warning" or "nothing wrong", and in what.
std::string summary_of(const Snapshot& snapshot, const Diagnosis& diagnosis);
Record record_of(const Snapshot& snapshot, const Diagnosis& diagnosis);

}  // namespace diag::cli

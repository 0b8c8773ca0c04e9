// The verdict in a line, for the programs that check nodes.
#pragma once

#include "checks/diagnosis.hpp"

namespace diag::cli {

// Neither has a character that a shell or a scheduler would take for more than text.
std::string brief_line(const Diagnosis& diagnosis);
std::string unknown_line(const Error& error);

struct Caller {
    std::string_view name;
    const char* deadline;  // within its usual time limit
    int critical_status;
    std::string (*answer)(const Snapshot&, const Diagnosis&);
    std::string (*failure)(const Error&);
};

// Throws ThrownError for an unknown name.
const Caller& caller_named(std::string_view name);

}  // namespace diag::cli

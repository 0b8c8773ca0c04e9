// What a change does to the port's cable, and to whatever is behind that.
#pragma once

#include "cli/tool.hpp"
#include "query/port_change.hpp"

namespace diag::cli {

struct Consequence {
    std::string sentence;
    std::optional<Error> refusal{};  // why it needs --force
};

struct ChangedPort {
    Address address;
    NodeInfo node;
    PortNumber number;
    PortInfo info;
};

// To disable a link between switches, it sweeps the fabric.
Consequence consequence_of(Tool& tool, const ChangedPort& port, const PortChange& change);

}  // namespace diag::cli

// perfquery's options for the groups of counters, and its list of ports.
#pragma once

#include <span>

#include "cli/command_line.hpp"
#include "core/ids.hpp"

namespace diag::cli {

struct GroupOption {
    std::uint16_t attribute;
    const char* names;
    const char* shows;

    [[nodiscard]] Option option() const { return {Option::stock, names, "", std::string("show ") + shows}; }
};

// Of several on one command line, the first here wins, as with the stock tool.
std::span<const GroupOption> group_options();

// "3", "1,4,8" or "1-10", in any mix.
Result<std::vector<PortNumber>> parse_port_list(std::string_view text);

}  // namespace diag::cli

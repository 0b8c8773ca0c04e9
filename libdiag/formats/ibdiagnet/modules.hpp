// Modules as ibdiagnet prints them, in a row of CABLE_INFO or a block of a .cables file.
#pragma once

#include <functional>

#include "formats/ibdiagnet/sections.hpp"

namespace diag::ibdiagnet {

// The value under a name's `key_of`; empty if there is none.
using ValueOf = std::function<std::string_view(std::string_view key)>;

// With the lanes of that port alone. A figure whose unit is in doubt is left out.
std::optional<Module> module_from(const ValueOf& value_of, const Node& node, PortNumber port);

}  // namespace diag::ibdiagnet

// The one program behind ibnodes, ibhosts, ibswitches and ibrouters.
#pragma once

#include <string>
#include <vector>

#include "core/link.hpp"

namespace diag::cli {

// Lists the nodes of `types`, in that order. `what` names them in the help.
int list_nodes(int argc, char** argv, const std::string& name, const std::string& what,
               const std::vector<NodeType>& types);

}  // namespace diag::cli

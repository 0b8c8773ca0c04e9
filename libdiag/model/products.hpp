// What a node's chip is called.
#pragma once

#include "model/attributes.hpp"

namespace diag {

// "ConnectX-7" or "Quantum-2". Empty for a chip that is not known here.
std::string_view chip_of(const NodeInfo& node);

}  // namespace diag

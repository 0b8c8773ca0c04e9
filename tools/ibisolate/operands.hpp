// The cable that the operands mean: a node and its port, the ID of a finding, or that of an entry in the ledger.
#pragma once

#include "cli/tool.hpp"
#include "model/snapshot.hpp"

namespace diag::cli::ibisolate {

// A link that is down is looked up in the history, which adds the lost links to the snapshot.
PortRef named_port(Tool& tool, Snapshot& snapshot);

// Null if no open entry is meant. It needs the entry's switch only if a node is named.
const Isolation* named_entry(Tool& tool, const Snapshot& snapshot);

}  // namespace diag::cli::ibisolate

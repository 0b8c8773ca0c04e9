// A capture's counters come with the names that their nodes had when it was taken.
#pragma once

#include "model/snapshot.hpp"

namespace diag {

// Gives them those that `names` has.
void rename_ports(Snapshot& snapshot, const NameMap& names);

}  // namespace diag

// Works out the parts of a snapshot that follow from the rest.
#pragma once

#include "model/snapshot.hpp"

namespace diag {

// Works out what follows from the rest: each topology's hosts, and the routes if there are tables.
Result<void> derive(Snapshot& snapshot);

}  // namespace diag

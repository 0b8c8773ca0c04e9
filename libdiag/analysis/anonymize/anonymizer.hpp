// Replaces the identities in a snapshot, so that the checks still find the same.
#pragma once

#include "model/snapshot.hpp"

namespace diag {

// It goes by the kind of each field: see `Text`. The snapshot must have its hosts, and is fit only to be saved after.
void anonymize(Snapshot& snapshot);

}  // namespace diag

// A sample's way into a history: first worked out in memory, and then written.
#pragma once

#include "store/recorder.hpp"

namespace diag {

// Throws ThrownError if the history cannot be read. If it cannot be written, the result says so.
Recorder::Booked post_sample(Database& database, Recorder::Keep keep, const Sample& sample,
                             const Recorder::Options& options);

}  // namespace diag

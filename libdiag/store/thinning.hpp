// Makes a history smaller as it ages. Sample rows hold running totals, so dropping some loses no traffic.
#pragma once

#include "core/clock.hpp"
#include "store/database.hpp"

namespace diag {

// Works in small transactions, and starts no new one after `deadline`. Throws ThrownError.
void thin_history(Database& database, milliseconds thin_after, milliseconds retain, Instant deadline);

}  // namespace diag

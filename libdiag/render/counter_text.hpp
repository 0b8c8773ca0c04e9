// A counter's value as the stock tools print it.
#pragma once

#include "query/counters/groups.hpp"

namespace diag {

std::string value_text(const CounterLine& line);

}  // namespace diag

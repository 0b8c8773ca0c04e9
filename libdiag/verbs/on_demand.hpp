// libibverbs and librdmacm are loaded at their first use. Linked, they would slow the start of every tool.
#pragma once

#include "core/error.hpp"

namespace diag {

// Throws ThrownError if the library is not installed.
void* verbs_symbol(const char* name);

#define ON_DEMAND(function) reinterpret_cast<decltype(&(function))>(verbs_symbol(#function))

}  // namespace diag

// Libraries that few runs need are loaded at their first use. Linked, each would slow the start of every tool.
#pragma once

#include "core/error.hpp"

namespace diag {

// It fails if the library is not installed, so call it where `capture` is in force.
void* library_symbol(const char* library, const char* name);

#define ON_DEMAND(library, function)                                                                             \
    ([] {                                                                                                        \
        static const auto symbol_ = reinterpret_cast<decltype(&(function))>(library_symbol(library, #function)); \
        return symbol_;                                                                                          \
    }())

#define VERBS(function) ON_DEMAND("libibverbs.so.1", function)
#define RDMA_CM(function) ON_DEMAND("librdmacm.so.1", function)
#define MNL(function) ON_DEMAND("libmnl.so.0", function)
#define SQLITE(function) ON_DEMAND("libsqlite3.so.0", function)

}  // namespace diag

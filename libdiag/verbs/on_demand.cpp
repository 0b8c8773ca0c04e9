#include "verbs/on_demand.hpp"

#include <dlfcn.h>

namespace diag {

void* verbs_symbol(const char* name) {
    const std::string library = std::string_view(name).starts_with("rdma_") ? "librdmacm.so.1" : "libibverbs.so.1";
    void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* symbol = handle == nullptr ? nullptr : dlsym(handle, name);
    if (symbol == nullptr)
        fail({Cause::not_found, library + " is missing or too old", "Install rdma-core's libraries"});
    return symbol;
}

}  // namespace diag

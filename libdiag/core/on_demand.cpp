#include "core/on_demand.hpp"

#include <dlfcn.h>

namespace diag {

void* library_symbol(const char* library, const char* name) {
    void* handle = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    void* symbol = handle == nullptr ? nullptr : dlsym(handle, name);
    if (symbol == nullptr)
        fail({Cause::not_found, std::string(library) + " is missing or too old", "Install the package that has it"});
    return symbol;
}

}  // namespace diag

// Ends a tool with a clear error when memory runs out.
#pragma once

#include <functional>
#include <string>

namespace diag::cli {

// While one lives, an allocation that fails on any thread ends the process on the spot. Unwinding would need memory
// itself, and would pass through destructors and C libraries. The files that tools write are safe from a sudden end.
class OutOfMemoryExit {
public:
    // Both texts are made now, while there is memory. `status` must not allocate.
    OutOfMemoryExit(const std::string& tool_name, bool json, std::function<int()> status);
    OutOfMemoryExit(const OutOfMemoryExit&) = delete;
    OutOfMemoryExit& operator=(const OutOfMemoryExit&) = delete;
    ~OutOfMemoryExit();

    [[noreturn]] void exit() const;

private:
    std::string message_;
    std::string json_;
    std::function<int()> status_;
};

}  // namespace diag::cli

#include "cli/out_of_memory.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>

#include "cli/tool.hpp"

namespace diag::cli {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a new-handler takes no argument
std::atomic<const OutOfMemoryExit*> active_exit = nullptr;

}  // namespace

OutOfMemoryExit::OutOfMemoryExit(const std::string& tool_name, bool json, std::function<int()> status)
    : status_(std::move(status)) {
    const Error error{Cause::io, "out of memory", "Raise the limit (ulimit -v or -d), or ask for less"};
    message_ = tool_name + ": " + error.text() + "\n";
    if (json) json_ = to_json(json_envelope(tool_name, Value::List(1, record_of(error))), JsonLayout::one_line);

    active_exit = this;
    std::set_new_handler([] { active_exit.load()->exit(); });
}

OutOfMemoryExit::~OutOfMemoryExit() { std::set_new_handler(nullptr); }

void OutOfMemoryExit::exit() const {
    // Several threads may run out at once. The first reports, and the others wait here for the end.
    static std::mutex reporting;
    reporting.lock();

    std::fputs(json_.c_str(), stdout);
    std::fflush(stdout);
    std::fputs(message_.c_str(), stderr);
    std::_Exit(status_());
}

}  // namespace diag::cli

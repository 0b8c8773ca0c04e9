// How libdiag's functions fail.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace diag {
inline namespace v1 {

// A later release may add causes at the end.
enum class Cause : std::uint8_t {
    usage,         // the request is malformed
    bad_input,     // a value or a file is wrong
    not_found,     // no such device, port, node or file
    no_access,     // permission is missing
    unsupported,   // the port or the agent cannot do that
    port_down,     // the local port has no link or no address
    timeout,       // no answer came
    deadline,      // the caller's time ran out first
    refused,       // the agent answered with an error status
    bad_reply,     // the answer makes no sense
    inconsistent,  // answers contradict each other
    busy,          // someone else holds the resource
    io,            // the operating system failed
};

// The name under which JSON reports a cause.
std::string_view name_of(Cause cause);

// The message names the cause and the next step.
class Exception : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// What every function of the public interface throws, and what a batch holds for each part that failed.
class Failure : public Exception {
public:
    Failure(Cause cause, const std::string& message) : Exception(message), cause_(cause) {}

    [[nodiscard]] Cause cause() const noexcept { return cause_; }

private:
    Cause cause_;
};

}  // namespace v1
}  // namespace diag

// Failure as data: the library returns a value or an Error, and never exits.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace diag {

enum class Cause : std::uint8_t {
    usage,         // the command line is malformed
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

struct Error {
    Cause cause = Cause::io;
    std::string message;  // what failed, where, and why
    std::string hint{};   // the next step, if there is one

    // The same error, with "context: " in front.
    [[nodiscard]] Error in(std::string_view context) const;
    [[nodiscard]] Error with_hint(std::string next_step) const;
    [[nodiscard]] std::string text() const;
};

// An Error for an errno value, about `subject`.
Error system_error(std::string_view subject, int error_number);

// What Result::or_throw throws, for callers that have one handler for every failure.
class Failure : public std::exception {
public:
    explicit Failure(Error error) : error_(std::move(error)) {}
    [[nodiscard]] const Error& error() const { return error_; }
    [[nodiscard]] const char* what() const noexcept override { return error_.message.c_str(); }

private:
    Error error_;
};

[[noreturn]] void fail(Error error);

template <class T>
class [[nodiscard]] Result {
public:
    Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
    Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

    explicit operator bool() const { return state_.index() == 0; }
    T& operator*() { return std::get<0>(state_); }
    const T& operator*() const { return std::get<0>(state_); }
    T* operator->() { return &std::get<0>(state_); }
    const T* operator->() const { return &std::get<0>(state_); }
    [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

    T or_throw() && {
        if (!*this) fail(error());
        return std::move(**this);
    }

private:
    std::variant<T, Error> state_;
};

template <>
class [[nodiscard]] Result<void> {
public:
    Result() = default;
    Result(Error error) : error_(std::move(error)) {}

    explicit operator bool() const { return !error_; }
    [[nodiscard]] const Error& error() const { return error_.value(); }

    void or_throw() const {
        if (error_) fail(*error_);
    }

private:
    std::optional<Error> error_;
};

// Runs code that reports by throwing Failure, and returns its outcome as data.
template <class Body>
auto capture(const Body& body) -> Result<decltype(body())> {
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return {};
        } else {
            return body();
        }
    } catch (const Failure& failure) {
        return failure.error();
    }
}

}  // namespace diag

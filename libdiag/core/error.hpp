// Failure as data. A function that another folder calls returns a Result, and never exits. Inside a folder, and in
// the tools, code may throw with `fail` or `or_throw`; `capture` turns that back into a Result.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "core/advice.hpp"
#include "core/fields.hpp"
#include "diag/error.hpp"

namespace diag {

// The next step, in words that suit any program.
struct Hint {
    Hint() = default;
    Hint(const char* words, Advice kind = Advice::none) : text(words), advice(kind) {}
    Hint(std::string words, Advice kind = Advice::none) : text(std::move(words)), advice(kind) {}

    [[nodiscard]] bool empty() const { return text.empty(); }
    bool operator==(const Hint&) const = default;

    std::string text;
    Advice advice = Advice::none;
};

constexpr void describe(auto& field, Type<Hint> /*type*/) {
    field("hint", &Hint::text, Text::free);
    field("advice", &Hint::advice);
}

struct Error {
    Cause cause = Cause::io;
    std::string message{};  // what failed, where, and why
    Hint hint{};

    // The same error, with "context: " in front.
    [[nodiscard]] Error in(std::string_view context) const;
    [[nodiscard]] Error with_hint(Hint next_step) const;
    [[nodiscard]] std::string text() const;
    bool operator==(const Error&) const = default;
};

constexpr void describe(auto& field, Type<Error> /*type*/) {
    field("cause", &Error::cause);
    field("message", &Error::message, Text::free);
    field.inlined(&Error::hint);
}

// An Error for an errno value, about `subject`.
Error system_error(std::string_view subject, int error_number);

// What `fail` and Result::or_throw throw. A program outside sees it as a Failure.
class ThrownError : public Failure {
public:
    explicit ThrownError(Error error) : Failure(error.cause, error.text()), error_(std::move(error)) {}
    [[nodiscard]] const Error& error() const { return error_; }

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

// Runs code that reports by throwing, and returns its outcome as data.
template <class Body>
auto capture(const Body& body) -> Result<decltype(body())> {
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return {};
        } else {
            return body();
        }
    } catch (const ThrownError& failure) {
        return failure.error();
    }
}

}  // namespace diag

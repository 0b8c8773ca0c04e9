// The records that tools build and renderers print.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/error.hpp"
#include "core/ids.hpp"
#include "core/link.hpp"
#include "core/time_text.hpp"

namespace diag {

struct Member;

// A tree like JSON's. A default Value is "unknown", and an object leaves such members out.
class Value {
public:
    using List = std::vector<Value>;
    using Object = std::vector<Member>;  // in the order written
    using State = std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, List, Object>;

    Value();
    Value(bool flag);
    Value(double number);
    Value(std::int64_t number);
    Value(std::uint64_t number);
    Value(std::string text);
    Value(std::string_view text);
    Value(const char* text);
    Value(List list);
    Value(Object object);
    Value(Guid guid);
    Value(Lid lid);
    Value(const Gid& gid);
    Value(WallTime time);
    template <std::unsigned_integral T>
    Value(T number) : Value(std::uint64_t{number}) {}
    template <std::signed_integral T>
    Value(T number) : Value(std::int64_t{number}) {}
    template <class T>
    Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}

    // Out of line: inlined, a recursive variant's members triple the compile time of every tool.
    Value(const Value& other);
    Value(Value&& other) noexcept;
    Value& operator=(const Value& other);
    Value& operator=(Value&& other) noexcept;
    ~Value();

    [[nodiscard]] bool known() const { return state_.index() != 0; }
    [[nodiscard]] const State& state() const { return state_; }

    // Null unless it holds a T; or unless it is an object with that member.
    template <class T>
    [[nodiscard]] const T* as() const {
        return std::get_if<T>(&state_);
    }
    [[nodiscard]] const Value* find(std::string_view name) const;

    template <class Range, class Convert = std::identity>
    static Value list_of(const Range& items, const Convert& convert = {}) {
        List list;
        for (const auto& item : items) list.emplace_back(convert(item));
        return list;
    }

private:
    State state_;
};

struct Member {
    std::string name;
    Value value;
};

using Record = Value::Object;

// For names and identifiers, where empty or 0 means that there is none.
inline Value unless_empty(std::string_view text) { return text.empty() ? Value() : Value(text); }
template <class T>
Value unless_zero(T value) {
    return value == T{} ? Value() : Value(value);
}

inline Value if_unicast(std::optional<Lid> lid) { return lid && lid->is_unicast() ? Value(*lid) : Value(); }

Record operator+(Record first, Record second);
Record record_of(const Error& error);
Record record_of(LinkRate rate);

}  // namespace diag

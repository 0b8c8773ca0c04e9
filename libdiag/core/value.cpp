#include "core/value.hpp"

#include <algorithm>

namespace diag {

Value::Value() = default;
Value::Value(bool flag) : state_(flag) {}
Value::Value(double number) : state_(number) {}
Value::Value(std::int64_t number) : state_(number) {}
Value::Value(std::uint64_t number) : state_(number) {}
Value::Value(std::string text) : state_(std::move(text)) {}
Value::Value(std::string_view text) : state_(std::string(text)) {}
Value::Value(const char* text) : state_(std::string(text)) {}
Value::Value(List list) : state_(std::move(list)) {}
Value::Value(Object object) : state_(std::move(object)) {}
Value::Value(Guid guid) : Value(to_string(guid)) {}
Value::Value(Lid lid) : Value(lid.value) {}
Value::Value(const Gid& gid) : Value(to_string(gid)) {}
Value::Value(WallTime time) : Value(to_iso_string(time)) {}

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

const Value* Value::find(std::string_view name) const {
    const auto* members = as<Object>();
    if (members == nullptr) return nullptr;
    const auto found = std::ranges::find(*members, name, &Member::name);
    return found == members->end() ? nullptr : &found->value;
}

Record operator+(Record first, Record second) {
    first.insert(first.end(), std::make_move_iterator(second.begin()), std::make_move_iterator(second.end()));
    return first;
}

Record record_of(LinkRate rate) {
    return {{"width_lanes", unless_zero(rate.lanes)}, {"speed", unless_empty(name_of(rate.speed))}};
}

Record record_of(const Error& error) {
    return {{"cause", name_of(error.cause)}, {"message", error.message}, {"hint", unless_empty(error.hint.text)}};
}

}  // namespace diag

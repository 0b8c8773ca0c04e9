// Structs to records and back, from one list of named fields.
#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <utility>

#include "core/bits.hpp"
#include "core/fields.hpp"
#include "core/value.hpp"

namespace diag {

// A type takes part in one of three ways:
//   - it has a list of its fields;
//   - an enum has `name_of`, and `last_of` gives its last value;
//   - `Value to_value(const T&)` and `void from_value(const Value&, T&)` do it by hand.
template <class T>
struct Codec;

// Reading throws for a value of the wrong type or range, and says where. A missing field keeps its default.
template <class T>
Value pack(const T& value) {
    return Codec<T>::pack(value);
}
template <class T>
void unpack(const Value& value, T& target) {
    Codec<T>::unpack(value, target);
}

[[noreturn]] inline void reject_value(std::string_view wanted) {
    fail({Cause::bad_input, "it is not " + std::string(wanted)});
}

template <class T>
const T& expect(const Value& value, std::string_view wanted) {
    if (value.as<T>() == nullptr) reject_value(wanted);
    return *value.as<T>();
}

template <class T>
void unpack_field(const Value& object, std::string_view name, T& target) {
    const Value* member = object.find(name);
    if (member == nullptr || !member->known()) return;
    try {
        unpack(*member, target);
    } catch (const ThrownError& failure) {
        fail(failure.error().in(name));
    }
}

template <class T>
struct FieldPacker {
    void operator()(std::string_view name, auto member, Text /*kind*/ = {}) {
        record.push_back({std::string(name), pack(value.*member)});
    }
    void inlined(auto member) { add_fields_of(value.*member); }
    template <class Base>
    void base(Type<Base> /*type*/) {
        add_fields_of<Base>(value);
    }
    void by_hand(auto /*member*/, Text /*kind*/ = {}) {}
    void unsaved(auto /*member*/) {}

    template <class Part>
    void add_fields_of(const Part& part) {
        FieldPacker<Part> packer{part, record};
        for_each_field<Part>(packer);
    }

    const T& value;
    Record& record;
};

template <class T>
Record pack_fields(const T& value) {
    Record record;
    FieldPacker<T> packer{value, record};
    for_each_field<T>(packer);
    return record;
}

template <class T>
void unpack_fields(const Value& record, T& target);

template <class T>
struct FieldUnpacker {
    void operator()(std::string_view name, auto member, Text /*kind*/ = {}) {
        unpack_field(record, name, target.*member);
    }
    void inlined(auto member) { unpack_fields(record, target.*member); }
    template <class Base>
    void base(Type<Base> /*type*/) {
        unpack_fields<Base>(record, target);
    }
    void by_hand(auto /*member*/, Text /*kind*/ = {}) {}
    void unsaved(auto /*member*/) {}

    const Value& record;
    T& target;
};

template <class T>
void unpack_fields(const Value& record, T& target) {
    expect<Record>(record, "an object");
    FieldUnpacker<T> unpacker{record, target};
    for_each_field<T>(unpacker);
}

template <class T>
struct Codec {
    static Value pack(const T& value) {
        if constexpr (requires { to_value(value); }) {
            return to_value(value);
        } else if constexpr (std::is_enum_v<T>) {
            return unless_empty(name_of(value));
        } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
            return value;
        } else {
            return pack_fields(value);
        }
    }

    static void unpack(const Value& value, T& target) {
        if constexpr (requires { from_value(value, target); }) {
            from_value(value, target);
        } else if constexpr (std::is_enum_v<T>) {
            const auto& name = expect<std::string>(value, "a name");
            for (int code = 0; code <= static_cast<int>(last_of(T{})); ++code) {
                target = static_cast<T>(code);
                if (name_of(target) == name) return;
            }
            reject_value("a name that this version knows");
        } else if constexpr (std::same_as<T, bool> || std::same_as<T, std::string>) {
            target = expect<T>(value, std::same_as<T, bool> ? "true or false" : "text");
        } else if constexpr (std::floating_point<T>) {
            const auto* whole = value.as<std::uint64_t>();
            target = whole != nullptr ? static_cast<T>(*whole) : expect<double>(value, "a number");
        } else if constexpr (std::integral<T>) {
            const std::uint64_t number = expect<std::uint64_t>(value, "a whole number");
            if (!std::in_range<T>(number)) reject_value("within its range");
            target = static_cast<T>(number);
        } else {
            unpack_fields(value, target);
        }
    }
};

template <class T>
struct Codec<std::optional<T>> {
    static Value pack(const std::optional<T>& value) { return value ? diag::pack(*value) : Value(); }
    static void unpack(const Value& value, std::optional<T>& target) { diag::unpack(value, target.emplace(T{})); }
};

template <class T>
struct Codec<std::shared_ptr<const T>> {
    static Value pack(const std::shared_ptr<const T>& value) { return value ? diag::pack(*value) : Value(); }
    static void unpack(const Value& value, std::shared_ptr<const T>& target) {
        T read{};
        diag::unpack(value, read);
        target = std::make_shared<const T>(std::move(read));
    }
};

template <class T>
struct Codec<std::vector<T>> {
    static Value pack(const std::vector<T>& items) {
        return Value::list_of(items, [](const T& item) { return diag::pack(item); });
    }
    static void unpack(const Value& value, std::vector<T>& target) {
        for (const Value& item : expect<Value::List>(value, "a list")) diag::unpack(item, target.emplace_back(T{}));
    }
};

template <>
struct Codec<WallTime> {
    static Value pack(WallTime time) { return time; }
    static void unpack(const Value& value, WallTime& time);
};

Value to_value(Guid guid);
void from_value(const Value& value, Guid& guid);
Value to_value(Lid lid);
void from_value(const Value& value, Lid& lid);
Value to_value(const Gid& gid);
void from_value(const Value& value, Gid& gid);
Value to_value(Advice advice);
void from_value(const Value& value, Advice& advice);

std::string to_hex(Bytes bytes);
std::optional<std::vector<std::uint8_t>> from_hex(std::string_view digits);

inline namespace v1 {
constexpr Cause last_of(Cause /*any*/) { return Cause::io; }
}  // namespace v1
constexpr NodeType last_of(NodeType /*any*/) { return NodeType::unspecified; }
constexpr PortState last_of(PortState /*any*/) { return PortState::active_defer; }
constexpr PhysicalState last_of(PhysicalState /*any*/) { return PhysicalState::test; }
constexpr Speed last_of(Speed /*any*/) { return Speed::xdr; }

}  // namespace diag

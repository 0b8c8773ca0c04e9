// Visits every value in a snapshot, by the lists of fields.
#pragma once

#include <algorithm>

#include "model/snapshot.hpp"

namespace diag {

template <class T>
inline constexpr bool holds_text = std::is_same_v<T, std::string>;
template <class T>
inline constexpr bool holds_text<std::optional<T>> = holds_text<T>;
template <class T>
inline constexpr bool holds_text<std::vector<T>> = holds_text<T>;

// Calls `visit(value, kind)` on a value and then on each of its saved parts, which it may change. The kind is of use
// only for text.
template <class Visitor>
class Walk {
public:
    explicit Walk(Visitor visit) : visit_(std::move(visit)) {}

    template <class T>
    void operator()(T& value, Text kind = Text::free) {
        visit_(value, kind);
        walk_parts(value, kind);
    }

private:
    template <class T>
    struct Fields {
        void operator()(std::string_view /*name*/, auto member, auto... kind) { by_hand(member, kind...); }
        void inlined(auto member) { by_hand(member); }
        template <class Base>
        void base(Type<Base> /*type*/) {
            walk(static_cast<Base&>(value));
        }
        void unsaved(auto /*member*/) {}

        template <class Member>
        void by_hand(Member T::* member, auto... kind) {
            static_assert(holds_text<Member> == (sizeof...(kind) == 1), "text, and only text, must have a kind");
            walk(value.*member, kind...);
        }

        T& value;
        Walk& walk;
    };

    // What has no list of fields must be such that no text can hide in it.
    template <class T>
    void walk_parts(T& value, Text /*kind*/) {
        if constexpr (Described<T>) {
            Fields<T> fields{value, *this};
            for_each_field<T>(fields);
        } else {
            static_assert(holds_text<T> || std::is_trivially_copyable_v<T>, "this type needs a list of its fields");
        }
    }

    template <class T>
    void walk_parts(std::optional<T>& value, Text kind) {
        if (value) (*this)(*value, kind);
    }

    template <class T>
    void walk_parts(std::vector<T>& items, Text kind) {
        for (T& item : items) (*this)(item, kind);
    }

    template <class T>
    void walk_parts(std::shared_ptr<const T>& shared, Text kind) {
        if (!shared) return;

        T copy = *shared;
        (*this)(copy, kind);
        shared = std::make_shared<const T>(std::move(copy));
    }

    void walk_parts(Result<UnicastTable>& table, Text kind) {
        if (table) return;

        Error error = table.error();
        (*this)(error, kind);
        table = std::move(error);
    }

    void walk_parts(NameMap& names, Text /*kind*/) {
        std::vector<std::pair<Guid, std::string>> entries(names.all().begin(), names.all().end());
        std::ranges::sort(entries);

        names = {};
        for (auto& [guid, name] : entries) {
            (*this)(guid);
            (*this)(name, Text::node);
            names.add(guid, std::move(name));
        }
    }

    Visitor visit_;
};

}  // namespace diag

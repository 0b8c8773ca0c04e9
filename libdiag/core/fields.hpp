// The one list of a struct's fields, from which it is saved, read and anonymized.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace diag {

// What a string holds. Each string of a snapshot has a kind, so that none can pass the anonymizer unseen.
enum class Text : std::uint8_t {
    free,  // anything at all: messages, descriptions, patterns

    // Names that a site has chosen.
    host,
    node,  // a description, or what a map or a plan calls a node
    neighbour,
    device,
    netdev,
    address,
    serial,
    file,
    rack,
    height,
    port_label,
    cable_id,
    plan_problem,

    // Words of a maker, a driver or this library.
    pci_address,
    model,
    board_id,
    firmware,
    vendor,
    part,
    counter,
    keyword,
};

template <class T>
struct Type {};

// A struct has `constexpr void describe(auto& field, Type<T>)`, which names each member once:
//
//   field("name", &T::member);          saved under that name. Names are stored formats: never change one
//   field("name", &T::member, kind);    the same for text
//   field.inlined(&T::member);          a struct whose fields are saved among these
//   field.base(Type<Base>());           likewise
//   field.by_hand(&T::member[, kind]);  saved by the type's own `to_value`
//   field.unsaved(&T::member);          worked out from the rest, or of no use later
//
// A list that leaves a member out does not compile.
struct FieldCounter {
    constexpr void operator()(std::string_view /*name*/, auto /*member*/, Text /*kind*/ = {}) { ++count; }
    constexpr void inlined(auto /*member*/) { ++count; }
    constexpr void base(auto /*type*/) { ++count; }
    constexpr void by_hand(auto /*member*/, Text /*kind*/ = {}) { ++count; }
    constexpr void unsaved(auto /*member*/) { ++count; }

    std::size_t count = 0;
};

template <class T>
concept Described = requires(FieldCounter& counter) { describe(counter, Type<T>()); };

// It converts to any member's type, so an aggregate takes as many of these as it has members.
struct AnyMember {
    template <class T>
    operator T&() const;
};

template <class T, class... Members>
constexpr std::size_t member_count() {
    if constexpr (requires { T{Members()..., AnyMember()}; }) {
        return member_count<T, Members..., AnyMember>();
    } else {
        return sizeof...(Members);
    }
}

template <Described T>
void for_each_field(auto& field) {
    constexpr std::size_t listed = [] {
        FieldCounter counter;
        describe(counter, Type<T>());
        return counter.count;
    }();
    static_assert(!std::is_aggregate_v<T> || listed == member_count<T>(),
                  "the type's `describe` must name each of its members");

    describe(field, Type<T>());
}

}  // namespace diag

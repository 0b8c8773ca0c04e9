// One thing that is no longer as it was.
#pragma once

#include "model/sample.hpp"

namespace diag {

struct Change {
    // In the order in which one leads to the other.
    enum class Kind : std::uint8_t {
        master_lost,
        failover,
        master_found,
        manager_restart,
        standby_lost,
        standby_found,
        disabled,
        enabled,
        link_down,
        link_up,
        recabled,
        module,
        rate,
        firmware,
        lid,
        routes,
    };

    Kind kind = Kind::routes;
    PortId port{};
    PortFacts facts{};
    double before = 0, after = 0;  // a LID or a rate in Gb/s. For routes, `after` is how many have moved
    std::string firmware_before{}, firmware_after{};
    WallTime time{};
    std::string fabric{};  // its name, in a history of several
};

constexpr void describe(auto& field, Type<Change> /*type*/) {
    field("kind", &Change::kind);
    field("port", &Change::port);
    field("facts", &Change::facts);
    field("before", &Change::before);
    field("after", &Change::after);
    field("firmware_before", &Change::firmware_before, Text::firmware);
    field("firmware_after", &Change::firmware_after, Text::firmware);
    field.unsaved(&Change::time);
    field.unsaved(&Change::fabric);
}

std::string_view name_of(Change::Kind kind);
constexpr Change::Kind last_of(Change::Kind /*any*/) { return Change::Kind::routes; }

// The value of an enumeration that has this name.
template <class Kind>
std::optional<Kind> kind_named(std::string_view name) {
    for (unsigned value = 0; value <= static_cast<unsigned>(last_of(Kind{})); ++value) {
        if (name_of(static_cast<Kind>(value)) == name) return static_cast<Kind>(value);
    }
    return std::nullopt;
}

}  // namespace diag

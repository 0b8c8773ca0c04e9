// A cable that an operator has taken out of service.
#pragma once

#include "model/sample.hpp"

namespace diag {

struct Isolation {
    // A state is written down before its Set is sent, so one that ends in -ing may or may not have come about.
    enum class State : std::uint8_t {
        disabling,
        isolated,
        enabling,  // or enabled, and not yet called good

        // It is over.
        restored,
        not_applied,  // the port was never disabled
        superseded,   // the port came back, and a later entry has disabled it again
        forgotten,
    };

    struct End {
        Guid node_guid{};
        Guid guid{};  // as in PortId
        PortNumber port = 0;
        std::string name{};
        Panel panel = Panel::unknown;

        [[nodiscard]] PortId id() const { return {.guid = guid, .number = port}; }
        [[nodiscard]] std::optional<PortRef> find_in(const Topology& topology) const {
            return topology.find(node_guid, port);
        }
    };

    struct Link {
        End disabled{}, far{};  // the far end has no GUID if it is not known
    };

    struct Act {
        std::string who{};
        WallTime when{};
        std::string reason{}, ticket{};
    };

    std::uint64_t number = 0;
    State state = State::disabling;
    std::vector<Link> links{};  // one for each plane, and at least one
    LinkRate rate{};            // of each, before it was disabled
    Act taken{};
    std::optional<Act> ended{};

    [[nodiscard]] bool is_open() const { return state <= State::enabling; }
    [[nodiscard]] std::string id() const { return "link-" + std::to_string(number); }
    [[nodiscard]] bool has_end(Guid node_guid, PortNumber port) const;
    // How many of its ports are disabled now. None if the topology lacks the settings of one.
    [[nodiscard]] std::optional<std::size_t> count_disabled(const Topology& topology) const;
};
using Isolations = std::vector<Isolation>;

std::string_view name_of(Isolation::State state);
constexpr Isolation::State last_of(Isolation::State /*any*/) { return Isolation::State::forgotten; }

std::string to_string(const Isolation::Act& act);  // "by root at 2026-12-24 03:02:10: it flaps (ticket 4711)"

constexpr void describe(auto& field, Type<Isolation::End> /*type*/) {
    field("node_guid", &Isolation::End::node_guid);
    field("guid", &Isolation::End::guid);
    field("port", &Isolation::End::port);
    field("name", &Isolation::End::name, Text::node);
    field("panel", &Isolation::End::panel);
}

constexpr void describe(auto& field, Type<Isolation::Link> /*type*/) {
    field("disabled", &Isolation::Link::disabled);
    field("far", &Isolation::Link::far);
}

constexpr void describe(auto& field, Type<Isolation::Act> /*type*/) {
    field("who", &Isolation::Act::who, Text::free);
    field("when", &Isolation::Act::when);
    field("reason", &Isolation::Act::reason, Text::free);
    field("ticket", &Isolation::Act::ticket, Text::free);
}

constexpr void describe(auto& field, Type<Isolation> /*type*/) {
    field("number", &Isolation::number);
    field("state", &Isolation::state);
    field("links", &Isolation::links);
    field("rate", &Isolation::rate);
    field("taken", &Isolation::taken);
    field("ended", &Isolation::ended);
}

}  // namespace diag

// What stays as it is on a subnet for long, so that only its changes are of interest.
#pragma once

#include <map>
#include <set>

#include "model/topology.hpp"

namespace diag {

struct Trait {
    enum class Kind : std::uint8_t { master, standby, disabled, firmware };

    struct Key {
        Kind kind;
        Guid guid;  // as in PortId; for firmware, the node's
        PortNumber port = 0;

        auto operator<=>(const Key&) const = default;
    };

    NodeType node_type = NodeType::unknown;
    std::string name{};
    std::string firmware{};

    bool operator==(const Trait&) const = default;
};

struct Traits {
    std::set<Trait::Kind> known{};  // the kinds that were looked at
    std::map<Trait::Key, Trait> all{};
    std::set<Guid> switches{};  // whose ports were looked at
};

std::string_view name_of(Trait::Kind kind);
constexpr Trait::Kind last_of(Trait::Kind /*any*/) { return Trait::Kind::firmware; }

}  // namespace diag

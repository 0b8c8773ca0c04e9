// LIDs and GUIDs that are 0, or that more than one node or port has.
#pragma once

#include "model/topology.hpp"

namespace diag {

struct IdFault {
    enum class Kind : std::uint8_t {
        zero_lid,
        zero_guid,
        duplicate_lid,
        duplicate_node_guid,
        duplicate_port_guid,
        port_guid_of_other_node,
    };

    Kind kind;
    PortRef at;  // a second node with one GUID cannot be entered, so there it is the port that faces it
    std::optional<PortRef> other{};  // who has the same
    Lid lid{};                       // the one that is shared
    Guid guid{};                     // likewise
};

std::string_view name_of(IdFault::Kind kind);

struct IdAudit {
    std::vector<IdFault> faults;
    std::size_t ports_checked = 0;
    std::vector<PortRef> unchecked;  // their LID or GUID is unknown
};

// Switches come first, then adapters, then routers. Of two with one ID, the later is at fault.
IdAudit audit_ids(const Topology& topology);

}  // namespace diag

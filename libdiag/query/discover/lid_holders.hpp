// Who has a LID now. Counters and registers are asked for by LID, and their answers do not say whose they are.
#pragma once

#include <map>

#include "mad/session.hpp"
#include "model/topology.hpp"

namespace diag {

struct LidHolders {
    std::map<Lid, Guid> by_lid{};  // a switch's node GUID, or another node's port GUID
    bool is_whole = false;         // it has every LID that this port may know of, whatever was asked for
};

enum class Witness : std::uint8_t {
    administrator,  // and the nodes, if it does not answer
    nodes,
};

// Many LIDs cost the subnet administrator one table. One of which nothing can be learned is left out.
Task<LidHolders> ask_lid_holders(Session& session, const std::vector<Lid>& lids, Witness witness);

// Gives the ports of a saved fabric the LIDs that they have now. One whose LID is another's, or cannot be confirmed,
// is left without.
Task<> refresh_lids(Session& session, Topology& topology);

}  // namespace diag

// The pieces of a link's line that iblinkinfo and ibqueryerrors share.
#pragma once

#include "model/name_map.hpp"

namespace diag {

// "( 4X        53.125 Gbps Active/  LinkUp)". A link that is down has no width and speed.
std::string link_text(const Port& port);

// '     2    1[  ] "leaf07" (Could be 4X )', after the far port's GUID if `with_guid`.
std::string far_end_text(const Topology& topology, PortRef at, const NameMap& names, bool with_guid);

}  // namespace diag

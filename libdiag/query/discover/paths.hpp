// The service level to send on to each port. Some routing engines are free of deadlock only on a path's own.
#pragma once

#include <map>

#include "core/time_text.hpp"
#include "mad/session.hpp"
#include "model/topology.hpp"

namespace diag {

struct Paths {
    std::map<Lid, std::optional<std::uint8_t>> levels{};  // none: the subnet administrator says that there is no path

    WallTime since{};
    Lid sm_lid{};

    std::map<Lid, std::uint8_t> last_known{};  // for as long as the subnet administrator does not tell them anew

    // They are asked for again after an hour, and when another subnet manager has taken over.
    void renew(const LocalPort& port, WallTime now);
    // Forgets those of the LIDs that have gone to another port.
    void forget_moved(const Topology& before, const Topology& now);

    [[nodiscard]] bool lacks_path_to(Lid lid) const { return levels.contains(lid) && !levels.at(lid); }
    [[nodiscard]] std::optional<std::uint8_t> level_to(Lid lid) const;
};

// The table of all paths from the local port, or from the port with that LID.
Task<Result<Paths>> read_all_paths(Session& session, std::optional<Lid> source = {});
// Adds those of `lids` that are not known yet: a few one by one, and many from the table.
Task<Result<void>> learn_paths(Session& session, const std::vector<Lid>& lids, Paths& paths);

}  // namespace diag

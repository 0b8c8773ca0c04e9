// The service level to send on to each port. Some routing engines are free of deadlock only on a path's own.
#pragma once

#include <map>

#include "core/time_text.hpp"
#include "mad/session.hpp"

namespace diag {

struct Paths {
    std::map<Lid, std::optional<std::uint8_t>> levels{};  // none: the subnet administrator says that there is no path

    WallTime since{};
    Lid sm_lid{};

    // Forgets them after an hour, and when another subnet manager has taken over.
    void renew(const LocalPort& port, WallTime now);
    [[nodiscard]] bool lacks_path_to(Lid lid) const { return levels.contains(lid) && !levels.at(lid); }
    [[nodiscard]] std::uint8_t level_to(Lid lid) const { return levels.contains(lid) ? levels.at(lid).value_or(0) : 0; }
};

// The table of all paths from the local port.
Task<Result<Paths>> read_all_paths(Session& session);
// Adds those of `lids` that are not known yet: a few one by one, and many from the table.
Task<Result<void>> learn_paths(Session& session, const std::vector<Lid>& lids, Paths& paths);

}  // namespace diag

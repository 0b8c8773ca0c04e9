// A local port's GID table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/inventory.hpp"
#include "model/local_host.hpp"

namespace diag {

// The slots in use. They need not start at 0, and they move when an interface flaps.
Result<std::vector<GidEntry>> read_gid_table(Sysfs& sysfs, const LocalPort& port);
std::vector<GidEntry> gid_table_in(const Directory& files, Technology technology);  // from the port's directory

// Slot 0's GID, or else the first in use, of the port whose directory is `files`.
std::optional<Gid> default_gid_in(const Directory& files, Technology technology);

// The entry to send from to reach `peer`: the same kind of address, the longest shared prefix, then RoCE v2.
std::optional<GidEntry> choose_source_gid(const std::vector<GidEntry>& table, const Gid& peer);

}  // namespace diag

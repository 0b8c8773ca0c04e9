// ibreach's memory: the last sighting of each address, in SQLite.
#pragma once

#include <map>

#include "query/discover/reach.hpp"

namespace diag {

inline constexpr std::string_view default_sightings_name = "addresses.db";

// A missing file has none.
Result<std::map<IpAddress, Sighting>> load_sightings(const std::string& path);
Result<void> store_sightings(const std::string& path, const std::vector<Sighting>& sightings);

}  // namespace diag

// Where the tools keep what belongs to this host, also in a home directory that hosts share.
#pragma once

#include <string>

#include "core/log.hpp"

namespace diag::cli {

// The first host to write keeps the plain place, and each other gets a folder of its own there. `alias` is another
// name under which this host has filed its ports.
std::string state_path_to_write(std::string_view name, const std::string& alias = "");
std::string state_path_to_read(std::string_view name);
// This user's history of this host if there is one, or else the system's.
std::string default_history_to_read();

// Says so if a history is on a network file system, and is new or still has a write-ahead log.
void mention_network_history(const std::string& path, const Log& log);

}  // namespace diag::cli

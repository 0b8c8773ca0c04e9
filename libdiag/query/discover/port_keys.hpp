// M_Keys that differ by port, from OpenSM's guid2mkey file.
#pragma once

#include <unordered_map>

#include "core/files.hpp"
#include "mad/session.hpp"

namespace diag {

inline constexpr std::size_t max_key_file_size = 64 * mebibyte;

using PortKeys = std::unordered_map<Guid, std::uint64_t>;  // by port GUID

// Lines of a port GUID and a key. An error never shows a line's text.
Result<PortKeys> parse_port_keys(std::string_view content, std::string_view file);

// Makes the session send each port its key. Which port lies at an address is learned from the subnet administrator,
// unless all keys are the same.
Task<> use_port_keys(Session& session, const PortKeys& keys);

}  // namespace diag

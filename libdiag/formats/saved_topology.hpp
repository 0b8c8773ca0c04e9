// The limits on a saved fabric, and its topology from any of the formats in input_formats.cpp.
#pragma once

#include "core/files.hpp"
#include "model/topology.hpp"

namespace diag {

inline constexpr std::size_t max_topology_size = 512 * mebibyte;
inline constexpr std::size_t max_saved_ports = 4'000'000;

// Keeps a small file from claiming a huge fabric.
class SavedSize {
public:
    Result<void> add_node(std::size_t port_count);

private:
    std::size_t nodes_ = 0;
    std::size_t ports_ = 0;
};

Result<Topology> parse_topology(std::string_view content, std::string_view file);

}  // namespace diag

#include "formats/saved_topology.hpp"

#include <fmt/format.h>

#include "formats/saved_snapshot.hpp"

namespace diag {
namespace {

constexpr std::size_t max_nodes = 200'000;

}  // namespace

Result<void> SavedSize::add_node(std::size_t port_count) {
    ports_ += port_count;
    if (++nodes_ <= max_nodes && ports_ <= max_saved_ports) return {};
    return Error{Cause::bad_input, fmt::format("past the limit of {} nodes or {} ports", max_nodes, max_saved_ports)};
}

Result<Topology> parse_topology(std::string_view content, std::string_view file) {
    auto saved = parse_saved(std::string(content), std::string(file));
    if (!saved) return saved.error();
    if (const auto fabric = saved->fabric(); !fabric) return fabric.error();
    return std::move(saved->snapshot.fabrics[0].topology);
}

}  // namespace diag

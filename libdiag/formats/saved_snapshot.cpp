#include "formats/saved_snapshot.hpp"

#include "core/host_name.hpp"
#include "formats/ibdiagnet/output.hpp"
#include "formats/input_formats.hpp"
#include "formats/saved_topology.hpp"

namespace diag {

Result<const FabricSnapshot*> Saved::fabric() const {
    if (snapshot.fabrics.empty())
        return Error{Cause::not_found, "the saved file has no fabric: " + std::string(name_of(snapshot.why_no_fabric))};
    return snapshot.fabrics.data();
}

Snapshot snapshot_of(Topology topology) {
    Snapshot snapshot{host_name(), wall_now()};
    snapshot.fabrics.push_back({std::move(topology)});
    return snapshot;
}

Result<Saved> load_saved(const std::string& path) {
    const auto file = ibdiagnet::main_file(path);
    if (!file) return file.error();
    auto content = read_file(*file == "-" ? "/dev/stdin" : *file, max_topology_size);
    if (!content) return content.error();
    return parse_saved(std::move(*content), *file);
}

Result<Topology> load_saved_topology(const std::string& path) {
    auto saved = load_saved(path);
    if (!saved) return saved.error();
    if (const auto fabric = saved->fabric(); !fabric) return fabric.error();
    saved->snapshot.fabrics[0].topology.source = Topology::Source::file;
    return std::move(saved->snapshot.fabrics[0].topology);
}

Result<Saved> parse_saved(std::string content, const std::string& path) {
    return capture([&] { return std::get<Saved>(parse_input(std::move(content), path).or_throw()); });
}

}  // namespace diag

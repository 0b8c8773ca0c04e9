#include "collect/saved_snapshot.hpp"

#include "collect/ibdiagnet/output.hpp"
#include "fabric/formats/saved.hpp"
#include "fabric/formats/saved_routes.hpp"
#include "host/machine.hpp"

namespace diag {

namespace {

// The file may be left from another run. Then the routes are unknown, and all else still holds.
void add_tables(FabricSnapshot& fabric, const std::string& path) {
    const auto added = capture([&] {
        add_saved_routes(fabric.topology, fabric.tables, read_file(path, max_routes_size).or_throw(), path).or_throw();
    });
    if (added) return;
    for (const Node& node : fabric.topology.nodes)
        fabric.tables.push_back(node.is_switch() ? Result<UnicastTable>(added.error()) : UnicastTable());
}

}  // namespace

Result<const FabricSnapshot*> Saved::fabric() const {
    if (snapshot.fabrics.empty())
        return Error{Cause::not_found, "the saved file has no fabric: " + snapshot.why_no_fabric};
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
    return capture([&] {
        if (is_bundle(content)) {
            Bundle bundle = parse_bundle(content, path).or_throw();
            return Saved{std::move(bundle.snapshot), true, std::move(bundle.settings)};
        }
        if (ibdiagnet::is_db_csv(content)) {
            Saved saved{ibdiagnet::load({std::move(content), path}).or_throw(), true};
            if (const auto routes = ibdiagnet::file_beside(path, ".fdbs"))
                add_tables(saved.snapshot.fabrics[0], *routes);
            return saved;
        }
        return Saved{snapshot_of(parse_topology(content, path).or_throw())};
    });
}

}  // namespace diag

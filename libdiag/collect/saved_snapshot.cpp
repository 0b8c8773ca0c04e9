#include "collect/saved_snapshot.hpp"

#include "collect/ibdiagnet/output.hpp"
#include "fabric/formats/saved.hpp"
#include "host/machine.hpp"

namespace diag {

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

Result<Saved> parse_saved(std::string content, const std::string& path) {
    return capture([&] {
        if (is_bundle(content)) {
            Bundle bundle = parse_bundle(content, path).or_throw();
            return Saved{std::move(bundle.snapshot), true, std::move(bundle.settings)};
        }
        if (ibdiagnet::is_db_csv(content)) return Saved{ibdiagnet::load({std::move(content), path}).or_throw(), true};
        return Saved{snapshot_of(parse_topology(content, path).or_throw())};
    });
}

}  // namespace diag

#include "collect/saved_snapshot.hpp"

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
    return capture([&] {
        const std::string content = read_file(path == "-" ? "/dev/stdin" : path, max_topology_size).or_throw();
        return Saved{snapshot_of(parse_topology(content, path).or_throw())};
    });
}

}  // namespace diag

#include "formats/saved_snapshot.hpp"

#include <sys/stat.h>

#include <ctime>

#include "core/host_name.hpp"
#include "core/text.hpp"
#include "formats/ibdiagnet/output.hpp"
#include "formats/input_formats.hpp"
#include "formats/saved_lanes.hpp"
#include "formats/saved_routes.hpp"
#include "formats/saved_topology.hpp"

namespace diag {

Result<const FabricSnapshot*> Saved::fabric() const {
    if (snapshot.fabrics.empty())
        return Error{Cause::not_found, "the saved file has no fabric: " + std::string(name_of(snapshot.why_no_fabric))};
    return snapshot.fabrics.data();
}

namespace {

// "# Topology file: generated on Tue Feb 23 14:02:12 2021", in a zone that it does not name.
std::optional<WallTime> time_in_heading(const std::string& top) {
    constexpr std::string_view label = "Topology file: generated on ";
    const std::size_t at = top.find(label);

    std::tm parts{};
    parts.tm_isdst = -1;
    if (at == std::string::npos || strptime(top.c_str() + at + label.size(), "%a %b %d %T %Y", &parts) == nullptr)
        return std::nullopt;
    return WallTime(seconds(std::mktime(&parts)));
}

void find_date(Saved& saved, const std::string& top, const std::string& path) {
    const auto stated = time_in_heading(top);
    saved.is_dated = stated.has_value();

    struct stat status{};
    if (stat(path.c_str(), &status) == 0) saved.snapshot.time = WallTime(seconds(status.st_mtime));
    saved.snapshot.time = stated.value_or(saved.snapshot.time);
}

}  // namespace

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

    const std::string top = content->substr(0, mebibyte / 16);
    const bool lacks_database = *file != path && !ibdiagnet::is_db_csv(*content);
    const WallTime start = wall_now();
    auto saved = parse_saved(std::move(*content), *file);
    if (!saved) return saved;

    if (lacks_database && !saved->snapshot.fabrics.empty()) {
        *saved = {ibdiagnet::with_side_files(std::move(saved->snapshot.fabrics[0].topology), normalize_text(top),
                                             ibdiagnet::SideFiles::beside(*file)),
                  true};
        add_routes_beside(saved->snapshot, *file);
    }

    // A reader that finds no time gives the present one.
    if (!saved->settings && saved->snapshot.time >= start) find_date(*saved, top, *file);
    return saved;
}

void add_routes_beside(Snapshot& snapshot, const std::string& main) {
    const auto tables = ibdiagnet::file_beside(main, ".fdbs");
    if (!tables) return;

    // The file may be left from another run. Then the routes are unknown, and all else still holds.
    FabricSnapshot& fabric = snapshot.fabrics[0];
    const auto added = capture([&] {
        add_saved_routes(fabric.topology, fabric.tables, read_file(*tables, max_routes_size).or_throw(), *tables)
            .or_throw();
    });
    for (const Node& node : fabric.topology.nodes) {
        if (!added) fabric.tables.push_back(node.is_switch() ? Result<UnicastTable>(added.error()) : UnicastTable());
    }

    for (const char* ending : {".psl", ".slvl"}) {
        const auto path = ibdiagnet::file_beside(main, ending);
        const auto lanes = capture([&] {
            if (path) add_saved_lanes(fabric.lanes, read_file(*path, max_routes_size).or_throw(), *path).or_throw();
        });
        if (!lanes) snapshot.gaps.push_back({Problem::Part::discovery, lanes.error()});
    }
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

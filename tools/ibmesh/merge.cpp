// Joins the results of several hosts, or of other tools.
#include "formats/mesh_files.hpp"
#include "ibmesh/modes.hpp"
#include "ibmesh/report.hpp"

namespace diag::cli {
namespace {

// An end that the fabric lacks still counts for its own adapter, but for no cable.
void report_unknown_ends(Mesh& mesh, const FabricRoutes& routes) {
    constexpr std::size_t most_reported = 10;

    std::set<std::string> seen;
    std::size_t unknown = 0;
    for (const MeshPair& pair : mesh.pairs) {
        for (const MeshEnd* end : {&pair.from, &pair.to}) {
            if (!pair.gbps || !seen.insert(end->key()).second) continue;
            if (const auto found = routes.find(*end); !found && ++unknown <= most_reported)
                mesh.errors.push_back(found.error());
        }
    }

    if (unknown > most_reported)
        mesh.errors.push_back(
            {Cause::not_found, fmt::format("{} more ends are not in the fabric", unknown - most_reported)});
}

}  // namespace

void merge_results(Tool& tool, const MeshKnowledge& knowledge) {
    Mesh all;
    for (const std::string& path : tool.args.operands.empty() ? std::vector<std::string>{"-"} : tool.args.operands) {
        const std::string content = read_file(path == "-" ? "/dev/stdin" : path, max_mesh_file_size).or_throw();
        const std::string name = path == "-" ? "standard input" : path;

        // A host that died leaves an empty file: report it, and go on with the others.
        auto parsed = is_bandwidth_table(content) ? parse_bandwidth_table(content) : parse_mesh(content);
        Mesh mesh = parsed ? std::move(*parsed) : Mesh{.errors = {parsed.error()}};
        for (Error& error : mesh.errors) error = error.in(name);
        all.add(std::move(mesh));
    }

    if (all.pairs.empty())
        fail(all.errors.empty() ? Error{Cause::bad_input, "the results hold no pairs"} : all.errors[0]);
    drop_repeats(all.pairs);
    if (knowledge.context.routes != nullptr) report_unknown_ends(all, *knowledge.context.routes);
    report_mesh(tool, std::move(all), knowledge, true);
}

}  // namespace diag::cli

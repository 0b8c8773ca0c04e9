#include "workflows/expectations.hpp"

#include <sys/stat.h>

#include "analysis/plan_matching.hpp"
#include "formats/input_formats.hpp"
#include "formats/saved_snapshot.hpp"
#include "formats/saved_topology.hpp"
#include "formats/stand_in_guids.hpp"

namespace diag {
namespace {

std::variant<Topology, Plan> load_one(const std::string& path, const PlanColumns& columns) {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) return load_saved_topology(path).or_throw();

    std::string content = read_file(path == "-" ? "/dev/stdin" : path, max_topology_size).or_throw();
    ParsedInput input = parse_input(std::move(content), path, columns).or_throw();
    if (const Saved* saved = std::get_if<Saved>(&input)) return saved->fabric().or_throw()->topology;
    return std::get<Plan>(std::move(input));
}

}  // namespace

Result<Expectations> load_expectations(const std::vector<std::string>& paths, const PlanColumns& columns) {
    return capture([&] {
        Expectations all;
        for (const std::string& path : paths) {
            auto one = load_one(path, columns);
            if (auto* topology = std::get_if<Topology>(&one)) {
                if (all.saved) add_missing_parts(*topology, *all.saved);
                all.saved = std::move(*topology);
            } else {
                all.plans.push_back(std::get<Plan>(std::move(one)));
            }
        }
        return all;
    });
}

Result<void> expect(Snapshot& snapshot, Expectations expectations) {
    if (expectations.empty() || snapshot.fabrics.empty()) return {};
    FabricSnapshot& fabric = snapshot.fabrics[0];
    const auto hosts = Hosts::group(fabric.topology, snapshot.names, snapshot.host_pattern);
    if (!hosts) return hosts.error();
    fabric.plans = std::move(expectations.plans);
    match_plans(fabric.plans, fabric.topology, snapshot.names, *hosts);
    fabric.expected.reset();
    fabric.replaced.clear();
    if (!expectations.saved) return {};
    Topology then = with_node_guids_of(std::move(*expectations.saved), fabric.topology);
    fabric.replaced = adopt_replacements(then, fabric.topology, snapshot.names);
    fabric.expected = Reference{std::move(then)};
    return {};
}

}  // namespace diag

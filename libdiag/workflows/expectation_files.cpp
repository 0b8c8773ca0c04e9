#include <sys/stat.h>

#include "analysis/plan_matching.hpp"
#include "formats/input_formats.hpp"
#include "formats/plans/workbook.hpp"
#include "formats/saved_topology.hpp"
#include "workflows/expectations.hpp"

namespace diag {
namespace {

void add_expected_fabric(Expectations& all, Saved saved) {
    Topology topology = saved.fabric().or_throw()->topology;
    if (all.saved) add_missing_parts(topology, *all.saved);
    all.saved = std::move(topology);

    saved.snapshot.activity = {};
    if (saved.is_capture) all.capture = std::move(saved.snapshot);
}

void add_expected_file(Expectations& all, const std::string& path, const PlanColumns& columns) {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode))
        return add_expected_fabric(all, load_saved(path).or_throw());

    std::string content = read_file(path == "-" ? "/dev/stdin" : path, max_topology_size).or_throw();
    if (is_workbook(content)) {
        std::vector<Plan> sheets = parse_workbook(content, path, columns).or_throw();
        std::ranges::move(sheets, std::back_inserter(all.plans));
        return;
    }

    ParsedInput input = parse_input(std::move(content), path, columns).or_throw();
    if (Saved* saved = std::get_if<Saved>(&input)) return add_expected_fabric(all, std::move(*saved));
    all.plans.push_back(std::get<Plan>(std::move(input)));
}

}  // namespace

Result<Expectations> load_expectations(const std::vector<std::string>& paths, const PlanColumns& columns) {
    return capture([&] {
        Expectations all;
        for (const std::string& path : paths) add_expected_file(all, path, columns);
        return all;
    });
}

}  // namespace diag

#include "workflows/saved_survey.hpp"

#include <algorithm>

#include "core/host_list.hpp"
#include "core/text.hpp"
#include "workflows/route_survey.hpp"

namespace diag {
namespace {

// One that was saved for a job has only that job's routes.
bool has_routes_among(const FabricSnapshot& fabric, const std::vector<std::string>& hosts) {
    const auto was_read = [&](const std::string& host) {
        return std::ranges::any_of(fabric.job, [&](const std::string& each) { return equals_any_case(each, host); });
    };
    return fabric.job.empty() || (!hosts.empty() && std::ranges::all_of(hosts, was_read));
}

}  // namespace

Result<Snapshot> survey_saved(Snapshot saved, const SurveyOptions& options) {
    if (!options.host_pattern.empty()) saved.host_pattern = options.host_pattern;
    if (options.cables && !saved.cables)
        return Error{Cause::not_found,
                     "the saved fabric has no cable readings",
                     {"Save it again, with them", Advice::save_cables}};
    if (!options.routes && options.job.empty()) return saved;

    if (saved.fabrics.empty() || saved.fabrics[0].tables.empty())
        return Error{
            Cause::not_found, "the saved fabric has no forwarding tables", {"Add them", Advice::add_saved_routes}};
    FabricSnapshot& fabric = saved.fabrics[0];
    if (saved.gaps.empty() && fabric.job.empty()) note_unread_tables(saved);

    auto job = name_hosts(options.job, options.addresses, saved);
    if (!job) return job.error();
    if (!has_routes_among(fabric, *job))
        return Error{Cause::not_found, "the saved fabric has only the routes among " + to_host_list(fabric.job)};
    if (job->empty()) return saved;

    fabric.job = std::move(*job);
    saved.host.reset();
    std::erase_if(saved.activity, [](const Activity& each) { return each.port.id.is_local(); });
    return saved;
}

}  // namespace diag

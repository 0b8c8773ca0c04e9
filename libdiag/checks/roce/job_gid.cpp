#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

void compare_with_variables(const HostEvidence& host, const OwnPort& rail, SettingFaults& faults) {
    const std::vector<GidEntry>& gids = *rail.seen.gids;
    const std::set<unsigned> routable = routable_gids(rail.seen);
    for (const auto& [variable, index] : host.seen.gid_indexes) {
        const auto entry = std::ranges::find(gids, index, &GidEntry::index);
        const bool is_missing = entry == gids.end();
        if (routable.contains(index) || (!is_missing && !entry->roce_version)) continue;

        const char* kind = !is_missing && entry->roce_version == 1U ? "RoCE v1, which no router passes"
                                                                    : "link-local, which no router passes";
        faults.add(variable, rail,
                   {.severity = is_missing ? Severity::critical : Severity::warning,
                    .evidence = fmt::format("{}={} names a GID that is {}; the routable RoCE v2 one is {}", variable,
                                            index, is_missing ? "not there" : kind, *routable.begin()),
                    .next_step = "Set that index, or leave the variable unset so that the library chooses",
                    .facts = compared(*routable.begin(), index, "gid_index")});
    }
}

void compare_indexes(const OwnPorts& rails, SettingFaults& faults) {
    std::map<unsigned, std::size_t> holders;
    for (const OwnPort* rail : rails) {
        for (const unsigned index : routable_gids(rail->seen)) ++holders[index];
    }
    const unsigned usual = std::ranges::max_element(holders, {}, [](const auto& entry) { return entry.second; })->first;

    for (const OwnPort* rail : rails) {
        const std::set<unsigned> routable = routable_gids(rail->seen);
        if (routable.contains(usual)) continue;

        faults.add(
            "index", *rail,
            {.evidence = fmt::format(
                 "its routable RoCE v2 GID has index {}, where other rails have {}, so no one index suits a job",
                 *routable.begin(), usual),
             .next_step = "Remove and add its addresses while no job runs, or let the job's library choose the GID",
             .facts = compared(usual, *routable.begin(), "gid_index")});
    }
}

std::optional<Missing> missing_gids(const HostEvidence& host, const OwnPort& rail) {
    if (!knows_its_gids(rail.seen)) return Missing::gids;
    if (routable_gids(rail.seen).empty()) return Missing::other_finding;

    const auto is_named_and_unclear = [&](const GidEntry& entry) {
        return !entry.roce_version && std::ranges::count(host.seen.gid_indexes, entry.index, &SourcedValue::value) != 0;
    };
    return unless(std::ranges::none_of(*rail.seen.gids, is_named_and_unclear), Missing::gids);
}

void judge_job_gid(const HostEvidence& host, Report& report) {
    OwnPorts rails = active_ports(host, report, is_roce_rail);
    std::erase_if(rails, [&](const OwnPort* rail) { return !report.judged_unless(*rail, missing_gids(host, *rail)); });

    SettingFaults faults(host);
    for (const OwnPort* rail : rails) compare_with_variables(host, *rail, faults);
    if (host.seen.gid_indexes.empty() && !rails.empty()) compare_indexes(rails, faults);
    report.add(std::move(faults).findings());
}

}  // namespace

extern const Check job_gid{
    .name = "job-gid",
    .title = "the jobs' GID",
    .subjects = Subject::rails,
    .finds = "the GID that a job would use is missing or cannot be routed",
    .trigger =
        "NCCL_IB_GID_INDEX or UCX_IB_GID_INDEX names an empty, RoCE v1 or link-local GID on a rail. If neither is set: "
        "no one index is a routable RoCE v2 GID on all rails.",
    .causes = "The index moved when an address was added again while a job held the old one.",
    .remedy = "Set the right index, or leave the variable unset.",
    .judge = judge_job_gid,
};

}  // namespace diag::checks

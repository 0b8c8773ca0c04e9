#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

const char* why_unroutable(const GidEntry& entry) {
    return entry.roce_version == 1U ? "RoCE v1, which no router passes" : "link-local, which no router passes";
}

void compare_with_variables(const HostEvidence& host, const OwnPort& rail, SettingFaults& faults) {
    const std::vector<GidEntry>& gids = *rail.seen.gids;
    const std::set<unsigned> routable = routable_gids(rail.seen);
    for (const SourcedValue& index : host.seen.gid_indexes) {
        const auto entry = std::ranges::find(gids, index.value, &GidEntry::index);
        const bool is_missing = entry == gids.end();
        if (!rail.seen.roce->is_used_by(index.library) || routable.contains(index.value) ||
            (!is_missing && !entry->roce_version))
            continue;

        faults.add(index.source, rail,
                   {.severity = is_missing ? Severity::critical : Severity::warning,
                    .evidence = fmt::format("{}={}{} names a GID that is {}; the routable RoCE v2 one is {}",
                                            index.source, index.value, index.file.empty() ? "" : " in " + index.file,
                                            is_missing ? "not there" : why_unroutable(*entry), *routable.begin()),
                    .next_step = "Set that index, or leave the variable unset so that the library chooses",
                    .facts = compared(*routable.begin(), index.value, "gid_index")});
    }
}

void compare_with_nccls_choice(const HostEvidence& host, const OwnPort& rail, SettingFaults& faults) {
    const std::vector<GidEntry>& gids = *rail.seen.gids;
    const std::set<unsigned> routable = routable_gids(rail.seen);
    const auto chosen = rail.seen.roce->nccl_gid_index;
    const auto entry = std::ranges::find(gids, chosen.value_or(0), &GidEntry::index);
    if (!chosen || routable.contains(*chosen) ||
        (entry != gids.end() && !entry->roce_version && !entry->gid.is_link_local()))
        return;

    const bool wants_ipv6 = host.seen.nccl_wants_ipv6;
    const bool has_its_family = std::ranges::any_of(
        gids, [&](const GidEntry& each) { return routable.contains(each.index) && each.gid.is_ipv4() != wants_ipv6; });
    faults.add(
        "NCCL's choice", rail,
        {.severity = host.seen.has_gpus() || host.seen.nccl_is_configured ? Severity::warning : Severity::note,
         .evidence = fmt::format("NCCL would choose GID {}, which is {}; the routable RoCE v2 one is {}", *chosen,
                                 entry == gids.end() ? "not there" : why_unroutable(*entry), *routable.begin()),
         .next_step = has_its_family ? "Correct NCCL_IB_ADDR_RANGE or NCCL_IB_ROCE_VERSION_NUM"
                                     : fmt::format("Set NCCL_IB_ADDR_FAMILY={}", wants_ipv6 ? "AF_INET" : "AF_INET6"),
         .facts = compared(*routable.begin(), *chosen, "gid_index")});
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

        faults.add("index", *rail,
                   {.severity = Severity::note,
                    .evidence = fmt::format(
                        "its routable RoCE v2 GID has index {}, where other rails have {}, so no one index suits a job",
                        *routable.begin(), usual),
                    .next_step = "Nothing, as long as no job names an index: NCCL and UCX choose one for each rail",
                    .facts = compared(usual, *routable.begin(), "gid_index")});
    }
}

std::optional<Missing> missing_gids(const HostEvidence& host, const OwnPort& rail) {
    if (!knows_its_gids(rail.seen)) return Missing::gids;
    if (routable_gids(rail.seen).empty()) return Missing::other_finding;
    if (!rail.seen.roce) return Missing::setting;

    const auto is_named_and_unclear = [&](const GidEntry& entry) {
        return !entry.roce_version &&
               (std::ranges::count(host.seen.gid_indexes, entry.index, &SourcedValue::value) != 0 ||
                (rail.seen.roce->nccl_gid_index == entry.index && !entry.gid.is_link_local()));
    };
    return unless(std::ranges::none_of(*rail.seen.gids, is_named_and_unclear), Missing::gids);
}

void judge_job_gid(const HostEvidence& host, Report& report) {
    OwnPorts rails = active_ports(host, report, is_roce_rail);
    std::erase_if(rails, [&](const OwnPort* rail) { return !report.judged_unless(*rail, missing_gids(host, *rail)); });

    SettingFaults faults(host);
    for (const OwnPort* rail : rails) {
        compare_with_variables(host, *rail, faults);
        compare_with_nccls_choice(host, *rail, faults);
    }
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
        "NCCL_IB_GID_INDEX or UCX_IB_GID_INDEX names an empty, RoCE v1 or link-local GID on a rail that the library "
        "uses, or NCCL would choose such a GID by itself, as it does on rails that have only IPv6. That choice is a "
        "note on a host that has neither GPUs nor NCCL settings. So are rails whose indexes differ.",
    .causes = "The index moved when an address was added again while a job held the old one.",
    .remedy = "Set the right index, or leave the variable unset.",
    .judge = judge_job_gid,
};

}  // namespace diag::checks

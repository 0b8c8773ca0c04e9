#include "checks/subnet/subnet_evidence.hpp"

namespace diag::checks {
namespace {

// The names of siblings differ only in their digits.
std::map<std::string, std::vector<const Host*>> siblings_among(const Hosts& hosts) {
    std::map<std::string, std::vector<const Host*>> families;
    for (const Host& host : hosts.all) {
        std::string family = host.name;
        std::erase_if(family, [](char c) { return c >= '0' && c <= '9'; });
        families[family].push_back(&host);
    }
    return families;
}

void judge_siblings(const SubnetEvidence& fabric, const std::vector<const Host*>& siblings, Report& report) {
    const Hosts& hosts = fabric.seen.hosts;
    std::vector<std::size_t> counts;
    for (const Host* host : siblings) counts.push_back(host->port_count);
    const auto [usual, alike] = majority_of(counts).value_or(std::pair(0, 0));

    Findings found;
    for (const Host* host : siblings) {
        const FabricHost subject{fabric, *host};
        const bool is_short = host->port_count < usual;
        std::optional<Missing> why = unless(alike > 1 && !host->ports.empty(), Missing::peers);
        if (is_short && has_a_known_loss(fabric, host->name)) why = Missing::other_finding;
        if (fabric.seen.hides_nodes()) why = Missing::view;
        if (!report.judged_unless(subject, why) || !is_short) continue;

        const bool may_be_unnamed = hosts.unidentified.size() >= usual - host->port_count;
        found.push_back(
            {.severity = may_be_unnamed ? Severity::note : Severity::warning,
             .places = {with_figure(subject.place(), fmt::format("{} of {} ports", host->port_count, usual))},
             .evidence = fmt::format("it has {} on the fabric, while {} hosts with similar names have {} each{}",
                                     counted(host->port_count, "port"), alike, usual, unidentified_text(hosts)),
             .next_step = {"Check that host's own ports", Advice::check_on_that_host},
             .facts = compared(usual, host->port_count, "ports"),
             .lacks_adapters = true,
             .shortages = {{{.name = host->name}, usual - host->port_count}}});
    }

    // A rail's leaf takes one adapter from each of its hosts.
    if (found.size() > 3) {
        found = {merged(
            found,
            fmt::format(
                "{} hosts are short of ports on the fabric: each should have {}, as {} hosts with similar names do{}",
                found.size(), usual, alike, unidentified_text(hosts)))};
    }
    report.add(std::move(found));
}

void judge_host_adapters(const SubnetEvidence& fabric, Report& report) {
    for (const auto& [family, siblings] : siblings_among(fabric.seen.hosts)) judge_siblings(fabric, siblings, report);
    for (const NodeIndex node : fabric.seen.hosts.unidentified) report.not_judged(fabric.node(node), Missing::name);
}

}  // namespace

extern const Check host_adapters{
    .name = "host-adapters",
    .title = "hosts' adapters",
    .subjects = Subject::hosts,
    .finds = "a host has fewer ports on the fabric than hosts with similar names",
    .trigger =
        "The host has fewer ports than most hosts whose names differ from its own only in their digits, as gpu01 does "
        "from gpu07.",
    .causes = "A cable is out, an adapter has failed, or a rail's leaf is off.",
    .remedy = "Check that host's own ports.",
    .judge = judge_host_adapters,
};

}  // namespace diag::checks

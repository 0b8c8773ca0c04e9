#include "checks/subnet/subnet_evidence.hpp"
#include "core/near_miss.hpp"

namespace diag::checks {
namespace {

void judge_host_missing(const SubnetEvidence& fabric, Report& report) {
    const std::vector<std::string>& job = fabric.seen.job;
    const Hosts& hosts = fabric.seen.hosts;
    if (job.empty()) return report.cannot_run(Missing::job);

    // An adapter that did not give its name may be any host's.
    const bool all_gave_names = std::ranges::all_of(
        hosts.unidentified, [&](NodeIndex node) { return fabric.topology.nodes[node].description.has_value(); });

    std::vector<Place> absent;
    for (const std::string& name : job) {
        const SubjectAt host{{{.name = name}}};
        if (hosts.find(name) != nullptr) {
            report.judged(host);
        } else if (fabric.seen.hides_nodes()) {
            report.not_judged(host, Missing::view);
        } else if (has_a_known_loss(fabric, name)) {
            report.not_judged(host, Missing::other_finding);
        } else if (report.judged_unless(host, unless(all_gave_names, Missing::name))) {
            absent.push_back(host.place());
        }
    }
    if (absent.empty()) return;

    const std::string& first = absent[0][0].name;
    const std::string seen =
        absent.size() == 1
            ? first + " is not on the fabric: no adapter has that name"
            : fmt::format("{} of the {} hosts asked about are not on the fabric: no adapter has their names",
                          absent.size(), job.size());

    report.add({.severity = Severity::critical,
                .places = absent,
                .evidence = seen + unidentified_text(hosts) + did_you_mean(first, hosts.names()),
                .next_step = {"Check the names; then the whole fabric, and those hosts' own ports",
                              Advice::check_on_that_host},
                .facts = compared(job.size(), job.size() - absent.size(), "hosts"),
                .lacks_adapters = true});
}

}  // namespace

extern const Check host_missing{
    .name = "host-missing",
    .title = "hosts asked about",
    .subjects = Subject::hosts,
    .finds = "a host that was asked about is not on the fabric",
    .trigger = "No adapter has the host's name.",
    .causes = "The host is off, its name is mistyped, or its adapters still have the factory's name.",
    .remedy = "Check the name, and that host's own ports.",
    .judge = judge_host_missing,
};

}  // namespace diag::checks

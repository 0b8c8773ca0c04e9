#include "checks/partitions/job_keys.hpp"

namespace diag::checks {
namespace {

// The tables of a host's ports, whatever those are called.
using KeyProfile = std::multiset<PKeys>;

KeyProfile profile_of(const KeyedHost& host) {
    KeyProfile profile;
    for (const KeyedPort& port : host.ports) profile.insert(*port.own);
    return profile;
}

PKeys commonest_in(const KeyProfile& profile) {
    return std::ranges::max(profile, {},
                            [&](const PKeys& keys) { return std::pair(profile.count(keys), keys.size()); });
}

// About the ports whose tables the host has more often than `model` has.
Finding about_odd_rails(const KeyedHost& host, const KeyProfile& model) {
    const KeyProfile own = profile_of(host);
    Finding finding{.next_step = fix_partitions(), .names_place = true};
    std::vector<std::string> parts;
    for (const KeyedPort& port : host.ports) {
        if (own.count(*port.own) <= model.count(*port.own)) continue;

        const Place place = host.fabric.port(port.at).place();
        finding.places.push_back(with_figure(place, pkeys_text(*port.own)));
        parts.push_back(fmt::format("\"{}\" has {}", place[0].name, pkeys_text(*port.own)));
    }

    finding.evidence = fmt::format("the ports of {} have different P_Keys: {}; the usual ones are {}", host.host.name,
                                   join(parts, "; "), pkeys_text(commonest_in(model)));
    finding.facts = compared(0, finding.places.size(), "ports");
    return finding;
}

void judge_pkey_rails(const SubnetEvidence& fabric, Report& report) {
    const std::vector<KeyedHost> hosts = keyed_hosts(fabric, report);
    std::map<KeyProfile, std::vector<const KeyedHost*>> groups;
    for (const KeyedHost& host : hosts) {
        if (host.ports.size() > 1 && report.judged_unless(host, unless(host.was_read(), Missing::partitions)))
            groups[profile_of(host)].push_back(&host);
    }

    const auto is_even = [](const KeyProfile& profile) { return *profile.begin() == *profile.rbegin(); };
    for (const auto& [profile, group] : groups) {
        if (is_even(profile)) continue;

        // What most hosts with as many ports have. Of equals, ports that agree are the likelier design.
        const KeyProfile& usual =
            std::ranges::max_element(groups, {}, [&, size = profile.size()](const auto& other) {
                return std::tuple(other.first.size() == size, other.second.size(), is_even(other.first));
            })->first;

        if (usual != profile && (is_even(usual) || groups.at(usual).size() > group.size())) {
            for (const KeyedHost* host : group) report.add(about_odd_rails(*host, usual));
            continue;
        }

        // An adapter for storage is often in another partition.
        KeyProfile even;
        for (std::size_t port = 0; port < profile.size(); ++port) even.insert(commonest_in(profile));
        Finding finding = about_odd_rails(*group[0], even);
        finding.severity = Severity::note;
        if (group.size() > 1)
            finding.evidence += fmt::format(". So it is on {} of the job", counted(group.size() - 1, "more host"));
        finding.next_step = "Nothing, if jobs do not use those ports";
        report.add(std::move(finding));
    }
}

}  // namespace

extern const Check pkey_rails{
    .name = "pkey-rails",
    .title = "rails' partitions",
    .subjects = Subject::hosts,
    .finds = "the ports of one host have different P_Keys",
    .trigger =
        "The ports of one of the named hosts are not all in the same partitions. It is a note if that is so on most "
        "hosts "
        "with as many ports, as with an adapter for storage.",
    .causes = "An adapter was replaced, and the partition still has the old GUID.",
    .remedy = "Add the port's GUID to the partition in the subnet manager's configuration.",
    .judge = judge_pkey_rails,
};

}  // namespace diag::checks

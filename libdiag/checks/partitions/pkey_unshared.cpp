#include "checks/partitions/job_keys.hpp"
#include "core/host_list.hpp"

namespace diag::checks {
namespace {

using HostsByKeys = std::map<PKeys, std::vector<const KeyedHost*>>;

PKeys keys_of_all_ports(const KeyedHost& host) {
    PKeys all;
    for (const KeyedPort& port : host.ports) all.insert(all.end(), port.own->begin(), port.own->end());
    return keys_in_use(std::move(all));
}

// Takes out of `rest` those hosts that can talk to the fewest others, until all that are left can talk.
HostsByKeys take_outsiders(HostsByKeys& rest) {
    HostsByKeys outsiders;
    while (true) {
        std::map<std::size_t, std::vector<PKeys>> by_strangers;
        for (const auto& [keys, hosts] : rest) {
            std::size_t strangers = 0;
            for (const auto& [theirs, others] : rest)
                strangers += share_a_partition(keys, theirs) ? 0 : others.size() - (keys == theirs ? 1 : 0);
            if (strangers != 0) by_strangers[strangers].push_back(keys);
        }
        if (by_strangers.empty()) return outsiders;

        for (const PKeys& keys : by_strangers.rbegin()->second) outsiders.insert(rest.extract(keys));
    }
}

std::string keys_and_hosts(const HostsByKeys& groups) {
    constexpr std::size_t most_listed = 3;

    std::vector<std::string> parts;
    for (const auto& [keys, hosts] : groups) {
        std::vector<std::string> names;
        for (const KeyedHost* each : hosts) names.push_back(each->host.name);
        parts.push_back(
            fmt::format("{} {} {}", to_host_list(names), names.size() == 1 ? "has" : "have", pkeys_text(keys)));
    }
    if (parts.size() > most_listed) {
        parts.resize(most_listed);
        parts.emplace_back("others differ again");
    }
    return join(parts, "; ");
}

// With SR-IOV, the switch port also has the keys of the virtual functions, which the adapter's own table lacks.
bool may_have_virtual_keys(const KeyedHost& host) {
    return std::ranges::any_of(host.ports, [](const KeyedPort& port) {
        return port.at_switch != nullptr &&
               std::ranges::any_of(keys_lacking_in(*port.own, *port.at_switch),
                                   [](std::uint16_t key) { return partition_of(key) != default_partition; });
    });
}

void judge_pkey_unshared(const SubnetEvidence& fabric, Report& report) {
    const std::vector<KeyedHost> hosts = keyed_hosts(fabric, report);
    const bool can_compare = count_of(hosts, &KeyedHost::was_read) > 1;

    HostsByKeys rest;
    for (const KeyedHost& host : hosts) {
        const auto why = host.was_read() ? unless(can_compare, Missing::peers) : Missing::partitions;
        if (hosts.size() > 1 && report.judged_unless(host, why)) rest[keys_of_all_ports(host)].push_back(&host);
    }

    const HostsByKeys outsiders = take_outsiders(rest);
    if (outsiders.empty()) return;

    Finding finding{.severity = Severity::critical, .next_step = fix_partitions(), .names_place = true};
    bool may_be_virtual = true;
    for (const auto& [keys, group] : outsiders) {
        for (const KeyedHost* each : group) {
            finding.places.push_back(with_figure(each->place(), pkeys_text(keys)));
            may_be_virtual = may_be_virtual && may_have_virtual_keys(*each);
        }
    }

    finding.facts = compared(0, finding.places.size(), "hosts");
    finding.evidence =
        fmt::format("{} no usable P_Key with other hosts of the job: {}{}{}",
                    finding.places.size() == 1 ? "a host shares" : fmt::format("{} hosts share", finding.places.size()),
                    keys_and_hosts(outsiders), rest.empty() ? "" : ", while ", keys_and_hosts(rest));
    if (may_be_virtual) {
        finding.severity = Severity::warning;
        finding.evidence += ". The switch admits further keys there, which virtual functions may have";
    }
    report.add(std::move(finding));
}

}  // namespace

extern const Check pkey_unshared{
    .name = "pkey-unshared",
    .title = "shared partitions",
    .subjects = Subject::hosts,
    .finds = "a host shares no usable P_Key with other hosts of the job",
    .trigger =
        "Two of the named hosts are in no partition together, or both are limited members of those that they share. A "
        "key "
        "below 0x8000 is a limited member's. The hosts that can talk to the fewest others are named.",
    .causes = "A new or replaced adapter whose GUID is not in the partition, or hosts of two tenants in one job.",
    .remedy = "Add the host's port GUIDs to the partition in the subnet manager's configuration, as full members.",
    .judge = judge_pkey_unshared,
};

}  // namespace diag::checks

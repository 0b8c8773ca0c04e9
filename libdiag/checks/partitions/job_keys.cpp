#include "checks/partitions/job_keys.hpp"

namespace diag::checks {

bool KeyedHost::was_read() const { return std::ranges::count(ports, nullptr, &KeyedPort::own) == 0; }

std::vector<KeyedHost> keyed_hosts(const SubnetEvidence& fabric, Report& report) {
    if (fabric.seen.job.empty()) {
        report.cannot_run(Missing::job);
        return {};
    }

    std::map<std::pair<Guid, PortNumber>, const PKeys*> tables;
    if (fabric.seen.partitions) {
        for (const PortPartitions& each : *fabric.seen.partitions) tables[{each.node_guid, each.port}] = &each.keys;
    }
    const auto keys_at = [&](PortRef at) { return tables[{fabric.node(at.node).node().guid(), at.port}]; };

    std::set<const Host*> members;
    for (const std::string& name : fabric.seen.job) members.insert(fabric.seen.hosts.find(name));
    members.erase(nullptr);

    std::vector<KeyedHost> hosts;
    for (const Host* host : members) {
        KeyedHost keyed{{fabric, *host}};
        for (const PortRef at : host->ports) {
            // The manager has yet to give keys to a link that it has not taken into service.
            if (!fabric.node(at.node).node().is_further_plane(at.port) && !fabric.topology.port(at).is_stuck())
                keyed.ports.push_back({at, keys_at(at), keys_at(*fabric.topology.port(at).peer)});
        }
        if (!keyed.ports.empty()) hosts.push_back(std::move(keyed));
    }
    return hosts;
}

}  // namespace diag::checks

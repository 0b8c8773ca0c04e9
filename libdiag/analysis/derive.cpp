#include "analysis/derive.hpp"

#include "analysis/routing.hpp"

namespace diag {
namespace {

// Gives the job's hosts the names that the fabric has for them.
RouteAnalysis routes_of(FabricSnapshot& fabric) {
    if (fabric.job.empty()) return analyse_routes(fabric.topology, fabric.tables, every_host_port(fabric.topology));
    std::set<const Host*> members;
    for (std::string& name : fabric.job) {
        if (const Host* host = fabric.hosts.find(name)) name = (*members.insert(host).first)->name;
    }
    std::vector<std::vector<PortRef>> groups;
    groups.reserve(members.size());
    for (const Host* host : members) groups.push_back(host->ports);
    return analyse_routes(fabric.topology, fabric.tables, groups);
}

}  // namespace

Result<void> derive(Snapshot& snapshot) {
    const auto hosts_in = [&](const Topology& topology) {
        return Hosts::group(topology, snapshot.names, snapshot.host_pattern).or_throw();
    };
    if (snapshot.cables) snapshot.cables->sort();

    return capture([&] {
        for (FabricSnapshot& fabric : snapshot.fabrics) {
            if (!fabric.whole) continue;
            fabric.hosts = hosts_in(fabric.topology);
            if (fabric.expected) fabric.expected->hosts = hosts_in(fabric.expected->topology);
            if (fabric.remembered) fabric.remembered->hosts = hosts_in(fabric.remembered->topology);

            if (fabric.tables.empty()) continue;
            fabric.routes = routes_of(fabric);

            if (fabric.job.empty()) continue;
            const std::vector<PortRef> ports = fabric.ports_of_job();
            fabric.job_ports = fabric.adaptive.empty() ? std::set(ports.begin(), ports.end())
                                                       : shortest_paths_among(fabric.topology, ports);
            for (const auto& entry : fabric.routes->load) fabric.job_ports.insert(entry.first);
        }
    });
}

}  // namespace diag

#include "collect/snapshot.hpp"

#include "fabric/route/adaptive.hpp"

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

std::optional<unsigned> RocePort::priority_of(unsigned tos) const {
    const auto entry = std::ranges::find(settings.dscp, tos >> 2, &DscpEntry::dscp);
    if (entry != settings.dscp.end()) return entry->priority;
    // Without a tag, a packet has no priority for the switch to trust.
    return settings.trusts_dscp == false && !has_vlan ? std::optional(0U) : std::nullopt;
}

bool HostSnapshot::has_own_link(const LocalPort& port) const {
    const auto is_physical = [](const HostPort& each) {
        return each.port.has_subnet() && !each.port.management && !each.port.virtual_function;
    };
    return port.has_subnet() && !port.management &&
           (!port.virtual_function || std::ranges::none_of(ports, is_physical));
}

bool FabricSnapshot::lacks_master() const {
    return managers && !sa_answers && std::ranges::none_of(*managers, [](const SubnetManager& manager) {
               return manager.info && manager.info->is_master();
           });
}

bool FabricSnapshot::hides_nodes() const { return !std::ranges::all_of(topology.gaps, &Gap::is_a_fault); }

std::vector<PortRef> FabricSnapshot::ports_of_job() const {
    std::set<PortRef> ports;
    for (const std::string& name : job) {
        if (const Host* host = hosts.find(name)) ports.insert(host->ports.begin(), host->ports.end());
    }
    return {ports.begin(), ports.end()};
}

std::vector<const Reference*> FabricSnapshot::references() const {
    std::vector<const Reference*> present;
    if (remembered) present.push_back(&*remembered);
    if (expected) present.push_back(&*expected);
    return present;
}

std::optional<std::pair<const Topology*, PortRef>> FabricSnapshot::behind(PortRef at) const {
    for (const Reference* reference : references()) {
        const Topology& other = reference->topology;
        const auto node = other.find(topology.nodes[at.node].guid());
        if (!node || at.port > other.nodes[*node].port_count()) continue;
        if (const auto peer = other.port({*node, at.port}).peer) return std::pair(&other, *peer);
    }
    return std::nullopt;
}

}  // namespace diag

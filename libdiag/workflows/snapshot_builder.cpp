#include "workflows/snapshot_builder.hpp"

#include <algorithm>

#include "query/counters/port_samples.hpp"

namespace diag {
namespace {

// A local port that was also read from the fabric counts there, where its cable is known.
void count_each_port_once(std::vector<Activity>& activity) {
    for (Activity& local : activity) {
        const auto is_same_port = [&](const Activity& other) {
            return other.port.id.guid && other.port.id.guid == local.port.facts.guid && other.port.has_counters();
        };
        if (!local.port.id.is_local() || std::ranges::none_of(activity, is_same_port)) continue;

        local.port.counters = {};
        local.growth = {};
    }
}

// Whether the problem is with one of the host's devices, which then has it as its own.
bool add_to_host(HostSnapshot& host, const Sample& sample, const Problem& problem) {
    const auto port = std::ranges::find_if(sample.ports, [&](const PortSample& each) {
        return each.id.is_local() && each.facts.name == problem.node_name && each.id.number == problem.port;
    });
    if (port != sample.ports.end()) host.add_unreadable(port->id.device, problem.error);

    return std::ranges::any_of(host.unreadable, [&](const Error& known) { return known == problem.error; });
}

void add_problem(Snapshot& snapshot, const Sample& sample, const Problem& problem) {
    const bool is_our_limit = problem.error.cause == Cause::deadline ||
                              (problem.error.cause == Cause::usage && problem.part != Problem::Part::discovery);
    if (problem.node_guid && !problem.whole_part && !is_our_limit) {
        // The topology has the gaps of discovery itself.
        if (problem.part != Problem::Part::discovery) snapshot.counter_problems.push_back(problem);
        return;
    }

    if (problem.part == Problem::Part::local && !is_our_limit && snapshot.host &&
        add_to_host(*snapshot.host, sample, problem))
        return;
    if (std::ranges::count(snapshot.gaps, problem.error, &Problem::error) == 0) snapshot.gaps.push_back(problem);
}

// The names of the adapters that have vanished with a switch, also behind further switches.
std::vector<std::string> adapters_behind(Guid lost, const std::vector<Vanished>& ports, const Topology& topology) {
    std::set<Guid> switches{lost};
    std::set<std::string> names;
    for (std::size_t known = 0; known != switches.size();) {
        known = switches.size();
        for (const Vanished& port : ports) {
            const bool is_switch = port.facts.node_type == NodeType::switch_node;
            const bool is_behind = switches.contains(port.facts.peer_guid) && !topology.find(port.facts.node_guid);
            if (is_behind && is_switch) switches.insert(port.id.guid);
            if (is_behind && !is_switch) names.insert(port.facts.name);

            // The adapter itself may be in another shard.
            if (switches.contains(port.id.guid) && port.peer_type == NodeType::adapter &&
                !topology.find_port(port.facts.peer_guid))
                names.insert(port.facts.peer_name);
        }
    }
    return {names.begin(), names.end()};
}

void add_lost_links(Topology& topology, const std::vector<Vanished>& ports) {
    std::map<PortId, const Vanished*> by_id;
    for (const Vanished& port : ports) by_id[port.id] = &port;

    std::set<PortId> noted;
    for (const LostLink& link : topology.lost_links)
        noted.insert({id_of(topology, link.at), {.guid = link.peer_guid, .number = link.peer_port}});

    std::set<Guid> lost_switches;
    for (const Vanished& port : ports) {
        const auto& [id, facts] = std::tie(port.id, port.facts);
        const auto at = facts.node_type == NodeType::switch_node ? topology.find(id.guid, id.number) : std::nullopt;
        if (!at || topology.port(*at).is_linked()) continue;

        // If no collector has seen it go, the switch itself must say that it is down.
        if ((port.was_still_up && !topology.port(*at).info) || !noted.insert(id).second) continue;
        noted.insert(facts.peer());

        const auto far_now = topology.find_port(facts.peer_guid);
        if (far_now && far_now->port != 0 && topology.port(*far_now).peer) continue;  // that adapter has been moved

        const auto found = by_id.find(facts.peer());
        const PortFacts far = found == by_id.end() ? PortFacts{port.peer_type, facts.peer_guid} : found->second->facts;
        LostLink link{
            *at, far.node_guid, facts.peer_port, facts.peer_name, port.since, far.node_type == NodeType::switch_node};
        link.was_still_up = port.was_still_up;

        if (link.peer_is_switch && !topology.find(link.peer_guid) && lost_switches.insert(link.peer_guid).second)
            link.behind = adapters_behind(link.peer_guid, ports, topology);
        topology.lost_links.push_back(std::move(link));
    }
}

}  // namespace

void SnapshotBuilder::add_sample(Snapshot& snapshot, const Sample& sample, std::size_t more) {
    snapshot.activity = activity_between(std::exchange(last_, {}), sample, more);
    remember(sample);

    count_each_port_once(snapshot.activity);
    for (const Problem& problem : sample.problems) add_problem(snapshot, sample, problem);
}

void note_ports_without_counters(Snapshot& snapshot, const Sample& sample) {
    const bool has_any = std::ranges::any_of(sample.ports, &PortSample::has_counters);
    for (const PortSample* port : ports_without_counters(sample)) {
        if (!has_any) return add_problem(snapshot, sample, {Problem::Part::discovery, no_counters_at(*port)});
        snapshot.counter_problems.push_back(
            {Problem::Part::local, no_counters_at(*port), port->facts.node_guid, port->facts.name, port->id.number});
    }
}

void note_vanished(Snapshot& snapshot, const std::vector<Vanished>& ports) {
    for (FabricSnapshot& fabric : snapshot.fabrics) {
        if (fabric.whole) add_lost_links(fabric.topology, ports);
    }

    // A device that is stuck is missed too, and has its own error.
    for (const Vanished& port : ports) {
        const std::string& device = port.id.device;
        if (port.id.is_local() && snapshot.host &&
            std::ranges::count(snapshot.host->unreadable, device, &DeviceError::device) == 0)
            snapshot.host->add_unreadable(device,
                                          {Cause::not_found, device + ": the adapter has vanished from this host"});
    }
}

void note_lost_managers(Snapshot& snapshot, const std::vector<Change>& changes) {
    for (FabricSnapshot& fabric : snapshot.fabrics) {
        std::ranges::copy_if(changes, std::back_inserter(fabric.lost_managers), [&](const Change& change) {
            return fabric.whole && (fabric.name.empty() || fabric.name == change.fabric);
        });
    }
}

}  // namespace diag

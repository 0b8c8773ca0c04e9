#include "workflows/cable_survey.hpp"

#include "analysis/planes.hpp"
#include "formats/eeprom.hpp"
#include "host/ethernet.hpp"
#include "query/cable/registers.hpp"
#include "query/counters/sweep.hpp"

namespace diag {
namespace {

// The ports of an adapter share its firmware, so they take turns.
Task<> read_node(Engine& engine, const Node& node, std::span<const AgentPorts> agents, const VendorKeys& keys,
                 CableSurvey& survey) {
    for (const AgentPorts& agent : agents) {
        if (agent.address) {
            co_await read_cables_of(engine, node, agent.ports, *agent.address, keys.of(node.port_guid(agent.ports[0])),
                                    survey);
            continue;
        }
        for (const PortNumber port : agent.ports)
            survey.ends.push_back({.node_guid = node.guid(), .port = port, .unread = agent.address.error()});
    }
}

Task<> read_identity_of(Engine& engine, const Node& node, const AgentPorts& agent, const VendorKeys& keys,
                        CableSurvey& survey) {
    std::vector<PortNumber> no_ports;
    if (agent.address)
        co_await read_cables_of(engine, node, no_ports, *agent.address, keys.of(node.port_guid(agent.ports[0])),
                                survey);
}

std::optional<Module> module_of(const EthernetDevice& device) {
    return decode_eeprom([&](std::optional<unsigned> page) { return device.module_memory(page); });
}

}  // namespace

Task<> add_fabric_cables(CableSurvey& survey, Session& session, const Topology& topology, const SubnetScope& scope,
                         const VendorKeys& keys) {
    const Planes planes(topology);
    const std::function<bool(PortRef)> wanted = [&](PortRef at) {
        const Node& node = topology.nodes[at.node];
        const Port& port = topology.port(at);
        if (at.port == 0 || topology.is_inner_link(at)) return false;

        // All planes of a plug are in one shard.
        return (node.is_switch() || port.is_linked()) &&
               scope.shard.holds(topology.nodes[planes.asics_with(at.node)[0]].guid()) &&
               (!scope.only || scope.only->contains(at));
    };

    std::vector<AgentPorts> agents = group_by_agent(topology, session.port(), wanted);
    co_await find_paths(session, topology, agents, scope.paths);

    std::vector<std::span<const AgentPorts>> nodes;
    for (const AgentPorts& agent : agents) {
        if (nodes.empty() || nodes.back()[0].node != agent.node) nodes.emplace_back(&agent, 0);
        nodes.back() = {nodes.back().data(), nodes.back().size() + 1};
    }

    const auto read = [&](std::size_t at) {
        return read_node(session.engine(), topology.nodes[nodes[at][0].node], nodes[at], keys, survey);
    };
    co_await for_each_index(nodes.size(), agents_at_once, read);

    survey.time = wall_now();
    merge_planes(survey, topology);
    survey.sort();
    const auto twice = std::ranges::unique(survey.asics, {}, &Asic::node_guid);
    survey.asics.erase(twice.begin(), twice.end());
}

Task<CableSurvey> survey_identities(Session& session, const Topology& topology, const VendorKeys& keys) {
    // One port of each node will do.
    std::set<NodeIndex> asked;
    const std::function<bool(PortRef)> wanted = [&](PortRef at) {
        return !topology.nodes[at.node].is_aggregation_node() && topology.port(at).is_linked() &&
               asked.insert(at.node).second;
    };

    Paths paths;
    std::vector<AgentPorts> agents = group_by_agent(topology, session.port(), wanted);
    co_await find_paths(session, topology, agents, &paths);

    CableSurvey survey{wall_now()};
    const auto read = [&](std::size_t at) {
        return read_identity_of(session.engine(), topology.nodes[agents[at].node], agents[at], keys, survey);
    };
    co_await for_each_index(agents.size(), agents_at_once, read);

    survey.sort();
    co_return survey;
}

void add_local_cables(CableSurvey& survey, const Sysfs& sysfs, const HostSnapshot& host) {
    std::vector<std::string> netdevs;
    std::vector<CableEnd> ends;
    for (const HostPort& each : host.ports) {
        if (!each.roce || each.port.virtual_function) continue;
        // The further members of a bond count as further ports.
        for (const std::string& netdev : each.roce->physical) {
            ends.push_back(
                {.device = each.port.device,
                 .port = static_cast<PortNumber>(each.port.number + (&netdev - each.roce->physical.data()))});
            if (&netdev == each.roce->physical.data())
                ends.back().down_reason = each.roce->settings.down_reason.value_or("");
            netdevs.push_back(netdev);
        }
    }

    const auto devices =
        EthernetDevice::record(sysfs, netdevs, [](const EthernetDevice& device) { module_of(device); });
    for (std::size_t at = 0; at < ends.size(); ++at) {
        CableEnd& end = survey.ends.emplace_back(std::move(ends[at]));
        if (devices[at]) end.module = module_of(*devices[at]);
        if (end.module) drop_unused_lanes(*end.module);
        if (!end.module)
            end.unread = devices[at] ? Error{Cause::unsupported,
                                             netdevs[at] + " shows no QSFP or OSFP module; reading one needs root"}
                                     : devices[at].error();
    }

    survey.time = wall_now();
    survey.sort();
}

std::vector<Problem> problems_of(const CableSurvey& survey, const Topology* topology, const NameMap& names) {
    std::vector<Problem> problems;
    bool has_unasked = false;
    for (const CableEnd& end : survey.ends) {
        if (!end.unread || end.unread->cause == Cause::unsupported) continue;
        const auto node = topology == nullptr ? std::nullopt : topology->find(end.node_guid);
        if (!node) {
            problems.push_back({Problem::Part::local, *end.unread});
        } else if (end.unread->cause == Cause::usage) {
            if (!std::exchange(has_unasked, true))
                problems.push_back({Problem::Part::discovery, end.unread->in("some cables")});
        } else if (problems.empty() ||
                   (problems.back().node_guid != end.node_guid && problems.back().error.cause != Cause::deadline)) {
            const Node& owner = topology->nodes[*node];
            problems.push_back({owner.is_switch() ? Problem::Part::switches : Problem::Part::adapters,
                                end.unread->in("the cables of " + describe_place(owner, std::nullopt, names)),
                                end.node_guid, names.name_of(owner)});
        }
    }
    return problems;
}

}  // namespace diag

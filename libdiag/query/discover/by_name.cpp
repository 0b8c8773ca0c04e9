#include "query/discover/by_name.hpp"

#include <fmt/format.h>
#include <set>

#include "core/near_miss.hpp"
#include "core/text.hpp"
#include "query/discover/discovery.hpp"
#include "query/route/forwarding.hpp"

namespace diag {

namespace {

std::vector<PortRef> all_named(const Topology& topology, const std::string& name, const NameMap& names) {
    std::vector<PortRef> exact;
    std::vector<PortRef> loose;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        const std::string mapped = names.name_of(node);
        const std::string description = node.description.value_or("");
        const bool by_guid = name == to_string(node.guid()) || name.starts_with(slurm_name(node.guid()));
        if (!by_guid && !name_matches(name, mapped) && !name_matches(name, description)) continue;
        for (PortNumber port = 0; port <= node.port_count(); ++port) {
            if (node.is_switch() ? port == 0 : node.ports[port].guid && !node.is_further_plane(port))
                (name == mapped || name == description ? exact : loose).push_back({index, port});
        }
    }
    return exact.empty() ? loose : exact;
}

std::vector<std::string> known_names(const Topology& topology, const NameMap& names) {
    std::vector<std::string> known;
    for (const Node& node : topology.nodes) {
        const std::string name = names.name_of(node);
        known.insert(known.end(), {node.is_switch() ? short_name(name) : host_in_name(name), name});
    }
    return known;
}

}  // namespace

Result<std::vector<PortRef>> ports_named(const Topology& topology, const std::string& name, const NameMap& names) {
    const std::vector<PortRef> found = all_named(topology, name, names);
    // Nodes that merely share a factory's name are no unit.
    std::set<std::string> units;
    std::set<std::string> whole_names;
    std::set<NodeIndex> nodes;
    for (const PortRef at : found) {
        const std::string whole = names.name_of(topology.nodes[at.node]);
        units.insert(lower_case(topology.nodes[at.node].is_switch() ? short_name(whole) : host_in_name(whole)));
        whole_names.insert(whole);
        nodes.insert(at.node);
    }
    if (units.size() == 1 && whole_names.size() == nodes.size()) return found;
    return port_named(topology, name, names).error();
}

Result<PortRef> port_named(const Topology& topology, const std::string& name, const NameMap& names) {
    const std::vector<PortRef> found = all_named(topology, name, names);
    if (found.size() == 1) return found[0];
    if (found.empty())
        return Error{Cause::not_found,
                     "no node is called " + quote(name) + did_you_mean(name, known_names(topology, names)),
                     {"Check the name against the list of nodes", Advice::list_nodes}};

    std::vector<std::string> matches;
    for (const PortRef at : std::span(found).first(std::min<std::size_t>(found.size(), 20))) {
        const Node& node = topology.nodes[at.node];
        matches.push_back(fmt::format("\"{}\" (port GUID {}, LID {})", names.name_of(node),
                                      to_string(node.port_guid(at.port)), node.lid(at.port).value));
    }
    return Error{Cause::bad_input,
                 fmt::format("{} ports are called {}: {}{}", found.size(), quote(name), join(matches, ", "),
                             found.size() > matches.size() ? ", ..." : ""),
                 "Give the whole name, or the GUID"};
}

Task<Result<Topology>> topology_with_names(Session& session, std::vector<std::string> wanted, const NameMap& names) {
    auto topology = co_await ask_subnet_administrator(session, {.detail = DiscoveryOptions::Detail::nodes});

    // It may hide a node from this port.
    const auto is_there = [&](const std::string& name) { return !all_named(*topology, name, names).empty(); };
    if (!topology || (!topology->gaps.empty() && !std::ranges::all_of(wanted, is_there)))
        topology = co_await discover(session);
    co_return topology;
}

Destination destination_at(const Topology& topology, PortRef at) {
    const Lid lid = topology.nodes[at.node].lid(at.port);
    const auto route = lid.is_unicast() ? std::nullopt : routes_to_nodes(topology)[at.node];
    return route ? Destination(*route) : Destination(lid);
}

Task<Result<Destination>> find_by_name(Session& session, std::string name, const NameMap& names) {
    const std::vector wanted{name};
    const auto topology = co_await topology_with_names(session, wanted, names);
    if (!topology) co_return topology.error();

    const auto at = port_named(*topology, name, names);
    if (!at) co_return at.error();
    co_return destination_at(*topology, *at);
}

}  // namespace diag

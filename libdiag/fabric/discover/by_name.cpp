#include "fabric/discover/by_name.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "fabric/discover/discovery.hpp"
#include "fabric/route/forwarding.hpp"

namespace diag {

Result<PortRef> port_named(const Topology& topology, const std::string& name, const NameMap& names) {
    std::vector<PortRef> exact;
    std::vector<PortRef> loose;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        const std::string mapped = names.name_of(node);
        const std::string description = node.description.value_or("");
        if (!name_matches(name, mapped) && !name_matches(name, description)) continue;
        for (PortNumber port = 0; port <= node.port_count(); ++port) {
            if (node.is_switch() ? port == 0 : node.ports[port].guid && !node.is_further_plane(port))
                (name == mapped || name == description ? exact : loose).push_back({index, port});
        }
    }
    const std::vector<PortRef>& found = exact.empty() ? loose : exact;
    if (found.size() == 1) return found[0];
    if (found.empty())
        return Error{Cause::not_found,
                     "no node is called " + quote(name),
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

Task<Result<Destination>> find_by_name(Session& session, std::string name, const NameMap& names) {
    auto topology = co_await ask_subnet_administrator(session, {.detail = DiscoveryOptions::Detail::nodes});
    // It may hide the node from this port.
    if (!topology || (!topology->gaps.empty() && !port_named(*topology, name, names)))
        topology = co_await discover(session);
    if (!topology) co_return topology.error();
    const auto at = port_named(*topology, name, names);
    if (!at) co_return at.error();
    const auto route = routes_to_nodes(*topology)[at->node];
    const Lid lid = topology->nodes[at->node].lid(at->port);
    co_return route && !lid.is_unicast() ? Destination(*route) : Destination(lid);
}

}  // namespace diag

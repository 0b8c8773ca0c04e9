#include "cli/saved_tables.hpp"

#include "cli/sweep_options.hpp"
#include "formats/saved_snapshot.hpp"

namespace diag::cli {

Options saved_tables_options() {
    return Options{
               {Option::ours, "load-cache", "FILE", "read this bundle or saved fabric instead of the live fabric"}} +
           load_routes_option();
}

const FabricSnapshot* fabric_with_tables(Tool& tool) {
    const Saved* saved = tool.saved();
    if (saved == nullptr) return nullptr;
    const FabricSnapshot* fabric = saved->fabric().or_throw();
    if (tool.args.has("Multicast") || tool.args.has("mlid"))
        fail({Cause::unsupported, "a saved fabric has no multicast tables",
              "Run this on the live fabric, without --load-cache"});
    if (fabric->tables.empty()) {
        fail({Cause::not_found, *tool.args.value("load-cache") + " has no forwarding tables",
              "Save them with 'ibdoctor --routes --bundle FILE', or add a dump of them with --load-routes"});
    }
    return fabric;
}

PortRef saved_port_at(const Topology& topology, const Destination& destination) {
    const auto found = [](std::optional<PortRef> at, const std::string& address) {
        if (!at) fail({Cause::not_found, "no port of the saved fabric has " + address});
        return *at;
    };

    if (const auto* lid = std::get_if<Lid>(&destination))
        return found(topology.find_lid(*lid), fmt::format("LID {}", lid->value));
    if (const auto* guid = std::get_if<Guid>(&destination))
        return found(topology.find_port(*guid), "GUID " + to_string(*guid));
    if (const auto* gid = std::get_if<Gid>(&destination))
        return found(topology.find_port(gid->guid()), "GID " + to_string(*gid));

    if (!topology.origin) {
        fail({Cause::not_found, "the saved fabric does not say from which port it was seen",
              "Name each port by its LID, its GUID or --node"});
    }
    PortRef at = *topology.origin;
    const auto* route = std::get_if<DirectedRoute>(&destination);
    if (route == nullptr) return at;

    bool is_first = true;
    for (const PortNumber port : route->hops()) {
        const Node& node = topology.nodes[at.node];
        const bool forwards = node.is_switch() ? port <= node.port_count() : is_first && port == at.port;
        at = found(forwards ? node.ports[port].peer : std::nullopt, "the directed route " + to_string(*route));
        is_first = false;
    }
    return at;
}

Lid saved_lid_of(const Topology& topology, const Destination& destination) {
    if (const auto* lid = std::get_if<Lid>(&destination)) return *lid;
    const PortRef at = saved_port_at(topology, destination);
    const Node& node = topology.nodes[at.node];
    if (!node.lid(at.port).is_unicast())
        fail({Cause::not_found, "port " + to_string(node.port_guid(at.port)) + " has no LID in the saved fabric"});
    return node.lid(at.port);
}

}  // namespace diag::cli

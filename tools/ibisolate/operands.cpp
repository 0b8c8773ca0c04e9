#include "ibisolate/operands.hpp"

#include "checks/links/out_of_service.hpp"
#include "cli/outage_report.hpp"
#include "ibisolate/commands.hpp"
#include "workflows/history_import.hpp"

namespace diag::cli::ibisolate {
namespace {

// An ID is made from the check and the places, so it names its cable even while the fault does not show.
bool is_id_of(const std::string& id, const Place& cable) {
    const auto is_at = [&](Place place) {
        return id_for({.places = {std::move(place)}, .check = std::string_view(id).substr(0, id.rfind('-'))}) == id;
    };
    return is_at(cable) || std::ranges::any_of(cable, [&](const End& end) { return is_at({end}); });
}

std::optional<PortRef> port_with_id(const std::string& id, const Snapshot& snapshot) {
    const Topology& topology = snapshot.fabrics[0].topology;
    for (const LostLink& link : topology.lost_links) {
        if (is_id_of(id, lost_cable(topology, link, snapshot.names))) return link.at;
    }

    for (NodeIndex node = 0; node < topology.nodes.size(); ++node) {
        for (PortNumber number = 1; number <= topology.nodes[node].port_count() && topology.nodes[node].is_switch();
             ++number) {
            if (is_id_of(id, cable_at(topology, {node, number}, snapshot.names))) return PortRef{node, number};
        }
    }
    return std::nullopt;
}

std::string id_in(const CommandLine& args) { return lower_case(trim(args.operands.at(0))); }

std::optional<PortRef> find_port(Tool& tool, const Snapshot& snapshot) {
    const std::vector<std::string>& operands = tool.args.operands;
    const FabricSnapshot& fabric = snapshot.fabrics[0];
    if (operands.size() == 2) return port_on(tool, fabric.topology, fabric.hosts, operands[0], operands[1]);

    const Isolation* entry = named_entry(tool, snapshot);
    return entry != nullptr ? entry->links[0].disabled.find_in(fabric.topology)
                            : port_with_id(id_in(tool.args), snapshot);
}

}  // namespace

PortRef named_port(Tool& tool, Snapshot& snapshot) {
    auto at = find_port(tool, snapshot);

    const std::vector<std::string> paths = histories_in(tool.args);
    if ((!at || !snapshot.fabrics[0].topology.port(*at).peer) && !paths.empty()) {
        const WallTime since = start_of_history(tool.args);
        History history = History::open(paths, {since}).or_throw();
        add_history(snapshot, history, wall_now() - since).or_throw();
        at = find_port(tool, snapshot);
    }

    if (!at)
        fail(
            {Cause::not_found,
             quote(tool.args.operands[0]) + " is not the ID of a finding about one cable, or of an entry in the ledger",
             "Name a switch and its port"});
    return *at;
}

const Isolation* named_entry(Tool& tool, const Snapshot& snapshot) {
    const auto at = tool.args.operands.size() == 2 ? find_port(tool, snapshot) : std::nullopt;
    const auto is_meant = [&](const Isolation& each) {
        if (at) return each.has_end(snapshot.fabrics[0].topology.nodes[at->node].guid(), at->port);
        return id_in(tool.args) == each.id() || is_id_of(id_in(tool.args), checks::place_of(each, snapshot.names));
    };

    const auto found = std::ranges::find_if(snapshot.isolations, is_meant);
    return found == snapshot.isolations.end() ? nullptr : &*found;
}

}  // namespace diag::cli::ibisolate

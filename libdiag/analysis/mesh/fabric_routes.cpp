#include "analysis/mesh/fabric_routes.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "model/panel.hpp"

namespace diag {

FabricRoutes::FabricRoutes(const FabricSnapshot& fabric, const NameMap& names)
    : fabric_(fabric), names_(names), first_port_{0} {
    for (NodeIndex index = 0; index < topology().nodes.size(); ++index) {
        const Node& node = topology().nodes[index];
        first_port_.push_back(first_port_.back() + node.ports.size());

        for (PortNumber number = 1; !node.is_switch() && number <= node.port_count(); ++number) {
            if (!node.ports[number].peer) continue;

            by_guid_.try_emplace(node.ports[number].guid, PortRef{index, number});
            by_guid_.try_emplace(node.guid(), PortRef{index, number});
        }
    }
}

Result<PortRef> FabricRoutes::find(const MeshEnd& end) const {
    if (end.guid) {
        const auto found = by_guid_.find(*end.guid);
        if (found == by_guid_.end())
            return Error{Cause::not_found, "the fabric has no adapter " + to_string(*end.guid)};
        return found->second;
    }

    const Host* host = hosts().find(end.host.value_or(""));
    if (host == nullptr) return Error{Cause::not_found, "the fabric has no host " + quote(end.host.value_or(""))};

    std::vector<PortRef> ports = host->ports;
    std::erase_if(ports, [&](PortRef at) {
        const std::string name = node_name(at.node);
        return end.device && !equals_any_case(words_in(name).back(), *end.device);
    });
    if (ports.size() == 1) return ports[0];
    if (ports.empty()) return Error{Cause::not_found, "the fabric has no adapter " + quote(end.label())};
    return Error{Cause::bad_input, fmt::format("{} has {} ports", quote(end.label()), ports.size()),
                 "Name one, as in 'gpu07 mlx5_0' or by its GUID"};
}

bool FabricRoutes::trace(PortRef from, PortRef to, std::vector<PortRef>& exits) const {
    constexpr std::size_t most_hops = 64;
    const std::size_t lid = topology().nodes[to.node].lid(to.port).value;

    exits.clear();
    for (auto at = topology().port(from).peer; at && exits.size() < most_hops;) {
        if (at->node >= fabric_.tables.size()) return false;

        const Result<UnicastTable>& table = fabric_.tables[at->node];
        if (!table || lid >= table->size() || (*table)[lid] > topology().nodes[at->node].port_count()) return false;

        const PortRef exit{at->node, (*table)[lid]};
        at = topology().port(exit).peer;
        if (at == to) return true;
        exits.push_back(exit);
    }
    return false;
}

std::string FabricRoutes::cable_name(PortRef at) const {
    const auto end_name = [&](PortRef end) {
        return fmt::format("\"{}\" port {}", node_name(end.node),
                           port_text(panel_of(topology().nodes[end.node]), end.port));
    };

    const PortRef far = *topology().port(at).peer;
    return end_name(std::min(at, far)) + " <-> " + end_name(std::max(at, far));
}

std::optional<std::string> why_routes_are_unknown(const FabricSnapshot& fabric) {
    if (!fabric.adaptive.empty()) return "the switches route adaptively";
    if (has_planes(fabric.topology)) return "the adapters spread their packets over several planes";
    return std::nullopt;
}

}  // namespace diag

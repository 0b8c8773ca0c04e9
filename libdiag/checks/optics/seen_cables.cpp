#include "checks/optics/seen_cables.hpp"
#include "analysis/planes.hpp"

#include <algorithm>

namespace diag {
namespace {

void add_fabric_cables(std::vector<SeenCable>& cables, const Snapshot& snapshot, const Topology& topology,
                       const BerLimits& limits, bool with_empty) {
    const CableSurvey& survey = *snapshot.cables;
    const Planes planes(topology);
    const auto side_at = [&](PortRef at) {
        SeenCable::Side side{end_of(topology, at, snapshot.names),
                             survey.find(topology.nodes[at.node].guid(), "", at.port)};
        if (side.told != nullptr)
            side.most =
                limits_for(limits, topology.port(at).rate.speed, *side.told, survey.asic_of(side.told->node_guid));
        return side;
    };
    const auto switches_first = [&](PortRef at) { return std::pair(!topology.nodes[at.node].is_switch(), at); };

    for (const CableEnd& end : survey.ends) {
        const auto node = topology.find(end.node_guid);
        if (!node || end.port > topology.nodes[*node].port_count()) continue;

        const PortRef at{*node, end.port};
        const Port& port = topology.port(at);
        const bool is_empty = !port.is_linked() && (!end.module || end.module->kind == Module::Kind::unplugged);
        if (is_empty && !with_empty) continue;

        // Each once, from its switch.
        SeenCable cable{{side_at(at)}, planes.cable_rate(at), port.is_linked()};
        if (port.peer) cable.sides.push_back(side_at(*port.peer));
        if (!port.peer || switches_first(at) <= switches_first(*port.peer) || cable.sides[1].told == nullptr)
            cables.push_back(std::move(cable));
    }
}

}  // namespace

Place SeenCable::place(std::size_t first) const {
    Place ends{sides[first].at};
    if (sides.size() == 2) ends.push_back(sides[1 - first].at);
    return ends;
}

std::optional<double> SeenCable::margin_db() const {
    std::optional<double> least;
    const auto consider = [&](std::optional<double> larger, std::optional<double> smaller) {
        if (is_up && larger > 0 && smaller > 0)
            least = std::min(least.value_or(HUGE_VAL), 10 * std::log10(*larger / *smaller));
    };

    for (const Side& side : sides) {
        if (side.told == nullptr) continue;
        for (const auto& [name, which] : kinds_of_ber) consider(side.most.*which, side.told->ber.*which);

        if (!side.told->module) continue;
        for (const Lane& lane : side.told->module->lanes) {
            if (lane.receive_mw > dark_mw) consider(lane.receive_mw, side.told->module->receive_bounds.low);
            consider(lane.transmit_mw, side.told->module->transmit_bounds.low);
        }
    }
    return least;
}

std::vector<SeenCable> seen_cables(const Snapshot& snapshot, const BerLimits& limits, bool with_empty) {
    std::vector<SeenCable> cables;
    for (const FabricSnapshot& fabric : snapshot.fabrics)
        add_fabric_cables(cables, snapshot, fabric.topology, limits, with_empty);

    for (const CableEnd& end : snapshot.cables->ends) {
        if (end.device.empty() || !snapshot.host) continue;

        const bool is_up = std::ranges::any_of(snapshot.host->ports, [&](const HostPort& each) {
            return each.port.device == end.device && each.port.number <= end.port && each.port.is_up();
        });
        cables.push_back({{{{snapshot.host_name + " " + end.device, {}, {}, end.port, end.device}, &end}}, {}, is_up});
    }
    return cables;
}

}  // namespace diag

#include "analysis/routing.hpp"
#include "checks/check.hpp"

namespace diag::checks {
namespace {

// Whether its links look like single planes of XDR ports.
bool looks_like_one_plane(const Node& node) {
    return node.is_host_adapter() && node.port_count() > 1 && std::ranges::any_of(node.ports, [](const Port& port) {
               return port.peer && port.rate == LinkRate{1, Speed::xdr};
           });
}

void note_single_plane(const SubnetEvidence& fabric, Report& report) {
    for (const auto& planes : every_host_port(fabric.topology))
        report.not_judged(fabric.port(planes[0]), Missing::other_planes);

    report.add(
        {.severity = Severity::note,
         .evidence = "only one plane of this XDR fabric was seen, so the others' switches and cables were not checked",
         .next_step = "Run this once from each port of the adapter's SMI device"});
}

Finding about_lost_plane(Place place, const char* subject, std::size_t count, std::size_t usual) {
    return {.places = {with_figure(std::move(place), fmt::format("{} of {} planes", count, usual))},
            .evidence = fmt::format("{} has a link on {} of {} planes, and so only that share of its speed", subject,
                                    count, usual),
            .next_step = "Reseat or replace its cable, and check the switch's ASICs",
            .facts = compared(usual, count, "planes")};
}

std::size_t planes_with_a_peer(const Topology& topology, PortRef at) {
    const auto is_cabled = [&](PortNumber plane) { return topology.port({at.node, plane}).peer.has_value(); };
    return count_of(topology.nodes[at.node].planes_of(at.port), is_cabled);
}

std::optional<std::size_t> expected_planes(const SubnetEvidence& fabric, PortRef at) {
    if (!fabric.seen.expected) return std::nullopt;

    const Topology& then = fabric.seen.expected->topology;
    const auto node = then.find(fabric.node(at.node).node().guid());
    if (!node || at.port > then.nodes[*node].port_count()) return std::nullopt;
    return planes_with_a_peer(then, {*node, at.port});
}

Findings judge_adapters(const SubnetEvidence& fabric, Report& report) {
    const Topology& topology = fabric.topology;

    // Adapters of one kind have the same number of planes. A list of links tells neither the kind nor the ports.
    const auto kind_of = [&](PortRef at) {
        const Node& node = topology.nodes[at.node];
        const bool is_a_plane = topology.port(at).rate == LinkRate{1, Speed::xdr};
        return std::pair<unsigned, unsigned>(node.info.device_id(),
                                             node.info.device_id() != 0 ? node.port_count() : is_a_plane);
    };
    std::map<std::pair<unsigned, unsigned>, std::vector<std::pair<PortRef, std::size_t>>> kinds;
    for (const auto& planes : every_host_port(topology))
        kinds[kind_of(planes[0])].emplace_back(planes[0], planes_with_a_peer(topology, planes[0]));

    Findings found;
    for (const auto& [kind, ports] : kinds) {
        const std::size_t most = std::ranges::max(ports, {}, [](const auto& port) { return port.second; }).second;
        for (const auto& [at, count] : ports) {
            const auto expected = expected_planes(fabric, at);
            const std::size_t usual = std::max(most, expected.value_or(0));
            if (report.judged_unless(fabric.port(at), unless(ports.size() > 1 || expected, Missing::peers)) &&
                count < usual)
                found.push_back(about_lost_plane(fabric.node(at.node).place(), "its port", count, usual));
        }
    }
    return found;
}

Findings judge_cables_between_switches(const SubnetEvidence& fabric, Report& report) {
    Findings found;
    for (const SeenPort& cable : fabric.cables()) {
        const std::size_t asics = fabric.planes.plug_of(cable.at).size();
        if (asics == 1 || !fabric.topology.switch_behind(cable.at) || !fabric.planes.leads(cable.at)) continue;

        report.judged(cable);
        if (fabric.planes.joins_switches_in_part(cable.at))
            found.push_back(about_lost_plane(cable.place(), "this cable", fabric.planes.links_of(cable.at), asics));
    }
    return found;
}

void judge_plane_lost(const SubnetEvidence& fabric, Report& report) {
    if (!has_planes(fabric.topology)) {
        if (fabric.seen.one_plane || std::ranges::any_of(fabric.topology.nodes, looks_like_one_plane))
            note_single_plane(fabric, report);
        return;
    }

    // An ASIC takes the same plane from all its cables.
    const auto add = [&](Findings found, const char* subjects) {
        if (found.size() > 1)
            found = {merged(found, fmt::format("{} {} have lost a plane. For the first, {}", found.size(), subjects,
                                               found[0].evidence))};
        report.add(std::move(found));
    };
    add(judge_adapters(fabric, report), "adapters");
    add(judge_cables_between_switches(fabric, report), "cables between switches");
}

}  // namespace

extern const Check plane_lost{
    .name = "plane-lost",
    .title = "XDR planes",
    .subjects = Subject::ports,
    .action = Action::reseat,
    .finds = "an XDR port has no link on one of its planes",
    .trigger =
        "An adapter's port has fewer planes than others of its kind, or than in the expected fabric. Or a cable "
        "between two switches has fewer than they have ASICs.",
    .causes = "A lane of the cable, or one of the switch's ASICs, has failed.",
    .remedy = "Reseat or replace the cable, and check the switch.",
    .judge = judge_plane_lost,
};

}  // namespace diag::checks

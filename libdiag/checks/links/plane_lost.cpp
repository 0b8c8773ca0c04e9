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

void judge_plane_lost(const SubnetEvidence& fabric, Report& report) {
    const Topology& topology = fabric.topology;
    if (!has_planes(topology)) {
        if (fabric.seen.one_plane || std::ranges::any_of(topology.nodes, looks_like_one_plane))
            note_single_plane(fabric, report);
        return;
    }

    // Adapters of one kind have the same number of planes.
    const auto kind_of = [&](PortRef at) {
        return std::pair(topology.nodes[at.node].info.device_id(), topology.nodes[at.node].port_count());
    };
    std::map<std::pair<std::uint16_t, PortNumber>, std::vector<std::pair<PortRef, std::size_t>>> kinds;
    for (const auto& planes : every_host_port(topology))
        kinds[kind_of(planes[0])].emplace_back(
            planes[0], count_of(planes, [&](PortRef at) { return topology.port(at).peer.has_value(); }));

    Findings found;
    for (const auto& [kind, ports] : kinds) {
        const std::size_t usual = std::ranges::max(ports, {}, [](const auto& port) { return port.second; }).second;
        for (const auto& [at, count] : ports) {
            if (!report.judged_unless(fabric.port(at), unless(ports.size() > 1, Missing::peers)) || count == usual)
                continue;

            found.push_back(
                {.places = {with_figure(fabric.node(at.node).place(), fmt::format("{} of {} planes", count, usual))},
                 .evidence = fmt::format("its port has a link on {} of {} planes, and so only that share of its speed",
                                         count, usual),
                 .next_step = "Reseat or replace its cable, and check the switch's ASICs",
                 .facts = compared(usual, count, "planes")});
        }
    }

    // An ASIC takes the same plane from all its hosts.
    if (found.size() > 1)
        found = {merged(
            found, fmt::format("{} adapters have lost a plane. For the first, {}", found.size(), found[0].evidence))};
    report.add(std::move(found));
}

}  // namespace

extern const Check plane_lost{
    .name = "plane-lost",
    .title = "XDR planes",
    .subjects = Subject::ports,
    .action = Action::reseat,
    .finds = "an XDR port has no link on one of its planes",
    .trigger = "A port has fewer planes than others of its kind.",
    .causes = "A lane of the cable, or one of the switch's ASICs, has failed.",
    .remedy = "Reseat or replace the cable, and check the switch.",
    .judge = judge_plane_lost,
};

}  // namespace diag::checks

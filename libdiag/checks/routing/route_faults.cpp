#include "checks/routing/route_faults.hpp"

#include <algorithm>

#include "analysis/routing.hpp"

namespace diag::checks {
namespace {

std::string fault_text(const SubnetEvidence& fabric, const RouteFault& fault) {
    const std::string whom =
        fmt::format("LID {} (\"{}\")", fabric.topology.nodes[fault.destination.node].lid(fault.destination.port).value,
                    fabric.names().name_of(fabric.topology.nodes[fault.destination.node]));

    if (fault.kind == RouteFault::Kind::no_route) return "has no route to " + whom;
    if (fault.kind == RouteFault::Kind::out_of_sight)
        return fmt::format("sends {} out of port {}, where the saved fabric has no cable", whom, fault.at.port);

    const std::string_view outcome =
        fault.kind == RouteFault::Kind::loop ? "from where it comes back" : "to another node";
    return fmt::format("sends {} out of port {}, {}", whom, fault.at.port,
                       fault.kind == RouteFault::Kind::dead_port ? "which is down" : outcome);
}

// The subnet manager needs a moment to route round it.
bool is_at_a_lost_link(const Topology& topology, PortRef at) {
    return std::ranges::any_of(topology.lost_links, [&](const LostLink& link) {
        return link.at == at || (link.peer_guid == topology.nodes[at.node].guid() && link.peer_port == at.port);
    });
}

// Saved text does not tell a port that is down from one whose neighbour did not answer.
bool leads_off_the_map(const SubnetEvidence& fabric, const RouteFault& fault) {
    const Port& port = fabric.topology.port(fault.at);
    return fabric.is_saved() && fault.at.port != 0 && !port.peer && !port.info;
}

std::map<Lid, unsigned> holders_of_lids(const Topology& topology) {
    std::map<Lid, unsigned> holders;
    for (const Node& node : topology.nodes) {
        for (PortNumber number = 0; number <= node.last_end_port(); ++number)
            holders[node.lid(number)] += node.is_further_plane(number) ? 0U : 1U;
    }
    return holders;
}

// No route to such a port can be looked up.
void cover_ports_without_lids(const SubnetEvidence& fabric, Report& report) {
    std::vector<SeenPort> ports;
    for (const auto& planes : every_host_port(fabric.topology)) {
        if (fabric.port(planes[0]).is_in_scope()) ports.push_back(fabric.port(planes[0]));
    }

    for (const SeenPort& port : ports) {
        if (!port.near().lid.value_or(Lid{}).is_unicast()) report.not_judged(port, Missing::address, ports.size() - 1);
    }
}

Finding finding_about(const SubnetEvidence& fabric, const std::vector<RouteFault>& faults, bool at_one_switch) {
    std::uint64_t pairs = 0;
    std::map<PortRef, std::uint64_t> destinations;
    for (const RouteFault& fault : faults) {
        pairs += fault.sources;
        destinations[fault.destination] += fault.sources;
    }

    const RouteFault& first = faults[0];
    Finding finding{.severity = Severity::critical,
                    .evidence = fmt::format(
                        "{} lost, to {}: {}\"{}\" {}", counted(pairs, "route"), counted(destinations.size(), "port"),
                        faults.size() > 1 ? "for example, " : "",
                        fabric.names().name_of(fabric.topology.nodes[first.at.node]), fault_text(fabric, first)),
                    .next_step = reroute,
                    .facts = compared(0, pairs, "lost_routes"),
                    .weight = static_cast<double>(pairs)};
    if (at_one_switch) {
        finding.places = {first.at.port == 0 ? fabric.node(first.at.node).place() : fabric.port(first.at).place()};
    } else {
        for (const auto& [at, lost] : destinations)
            finding.places.push_back(with_figure(fabric.port(at).place(), counted(lost, "route") + " lost"));
    }

    if (std::ranges::count(faults, RouteFault::Kind::out_of_sight, &RouteFault::kind) != 0) {
        finding.severity = Severity::warning;
        finding.evidence += "; that is unless a node there only failed to answer when the fabric was saved";
    }
    if (!fabric.seen.adaptive.empty()) {
        finding.severity = Severity::warning;
        finding.evidence += "; that is by the static tables, and adaptive routing may take other paths";
    }
    return finding;
}

}  // namespace

std::vector<RouteFault> follow_routes(const SubnetEvidence& fabric, Report& report) {
    if (!fabric.seen.routes) {
        report.cannot_run(Missing::route_survey);
        return {};
    }

    const std::map<Lid, unsigned> holders = holders_of_lids(fabric.topology);
    std::vector<RouteFault> faults;
    std::uint64_t unjudged = 0;
    for (const RouteFault& fault : fabric.seen.routes->faults) {
        // A LID that two ports have can reach only one.
        const bool is_explained = fabric.seen.lacks_master() ||
                                  holders.at(*fabric.topology.port(fault.destination).lid) > 1 ||
                                  is_at_a_lost_link(fabric.topology, fault.at);
        if (!is_explained && (fault.kind != RouteFault::Kind::out_of_sight || leads_off_the_map(fabric, fault))) {
            faults.push_back(fault);
            continue;
        }

        report.not_judged(SubjectAt{fabric.port(fault.at).place()},
                          is_explained ? Missing::other_finding : Missing::route, fault.sources);
        unjudged += fault.sources;
    }

    // A port with several LIDs can fail on each, and is counted in `pairs` once.
    report.coverage.judged += fabric.seen.routes->pairs - std::min(unjudged, fabric.seen.routes->pairs);
    cover_ports_without_lids(fabric, report);
    return faults;
}

Findings route_findings(const SubnetEvidence& fabric, const std::vector<RouteFault>& faults) {
    std::map<PortRef, std::set<NodeIndex>> failing;
    for (const RouteFault& fault : faults) failing[fault.destination].insert(fault.at.node);

    std::map<std::optional<NodeIndex>, std::vector<RouteFault>> by_switch;
    for (const RouteFault& fault : faults)
        by_switch[failing[fault.destination].size() > 2 ? std::nullopt : std::optional(fault.at.node)].push_back(fault);

    Findings findings;
    for (const auto& [node, group] : by_switch) findings.push_back(finding_about(fabric, group, node.has_value()));
    return findings;
}

std::optional<Missing> missing_table(const SeenNode& each) {
    const Result<UnicastTable>& table = each.fabric.seen.tables.at(each.index);
    return unless(table && !table->empty(), Missing::table);
}

}  // namespace diag::checks

#include <fmt/format.h>

#include "checks/checks.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

constexpr const char* reroute = "Make the subnet manager route afresh (kill -HUP opensm), and read its log";

std::string fault_text(const CheckInput& input, const RouteFault& fault) {
    const std::string whom =
        fmt::format("LID {} (\"{}\")", input.topology().nodes[fault.destination.node].lid(fault.destination.port).value,
                    input.names().name_of(input.topology().nodes[fault.destination.node]));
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
bool leads_off_the_map(const Topology& topology, const RouteFault& fault) {
    const Port& port = topology.port(fault.at);
    return topology.source == Topology::Source::file && fault.at.port != 0 && !port.peer && !port.info;
}

// One finding for each switch at fault; but a destination that many switches fail is the one cause.
Findings faults_of(const CheckInput& input, bool loops) {
    if (input.fabric->lacks_master()) return {};
    std::vector<RouteFault> faults = input.fabric->routes->faults;
    std::map<Lid, unsigned> holders;  // a LID that two ports have can reach only one
    for (const Node& node : input.topology().nodes) {
        for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
            if (!node.is_further_plane(number)) ++holders[node.lid(number)];
        }
    }
    std::erase_if(faults, [&](const RouteFault& fault) {
        return holders[*input.topology().port(fault.destination).lid] > 1 ||
               (fault.kind == RouteFault::Kind::out_of_sight && !leads_off_the_map(input.topology(), fault)) ||
               is_at_a_lost_link(input.topology(), fault.at) || (fault.kind == RouteFault::Kind::loop) != loops;
    });
    std::map<PortRef, std::set<NodeIndex>> failing;
    for (const RouteFault& fault : faults) failing[fault.destination].insert(fault.at.node);
    std::map<std::optional<NodeIndex>, std::vector<RouteFault>> grouped;
    for (const RouteFault& fault : faults)
        grouped[failing[fault.destination].size() > 2 ? std::nullopt : std::optional(fault.at.node)].push_back(fault);

    Findings findings;
    for (const auto& [node, group] : grouped) {
        std::uint64_t pairs = 0;
        std::map<PortRef, std::uint64_t> destinations;
        for (const RouteFault& fault : group) {
            pairs += fault.sources;
            destinations[fault.destination] += fault.sources;
        }
        const RouteFault& first = group[0];
        Finding finding{Severity::critical,        {}, "", reroute, compared(0, pairs, "lost_routes"),
                        static_cast<double>(pairs)};
        if (node) {
            finding.places.push_back(first.at.port == 0 ? input.node(*node) : input.cable(first.at));
        } else {
            for (const auto& [at, lost] : destinations)
                finding.places.push_back(with_figure(input.cable(at), counted(lost, "route") + " lost"));
        }
        finding.evidence =
            fmt::format("{} lost, to {}: {}\"{}\" {}", counted(pairs, "route"), counted(destinations.size(), "port"),
                        group.size() > 1 ? "for example, " : "",
                        input.names().name_of(input.topology().nodes[first.at.node]), fault_text(input, first));
        if (std::ranges::count(group, RouteFault::Kind::out_of_sight, &RouteFault::kind) != 0) {
            finding.severity = Severity::warning;
            finding.evidence += "; that is unless a node there only failed to answer when the fabric was saved";
        }
        if (!input.fabric->adaptive.empty()) {
            finding.severity = Severity::warning;
            finding.evidence += "; that is by the static tables, and adaptive routing may take other paths";
        }
        findings.push_back(std::move(finding));
    }
    return findings;
}

Findings unreachable(const CheckInput& input) { return faults_of(input, false); }
Findings forwarding_loops(const CheckInput& input) { return faults_of(input, true); }

Findings credit_loop(const CheckInput& input) {
    std::vector<Place> places;
    for (const PortRef at : input.fabric->routes->credit_loop) places.push_back(input.cable(at));
    if (places.empty()) return {};
    return {{Severity::warning, places,
             fmt::format("each of these {} links waits for buffers of the next, so they can deadlock; this assumes one "
                         "virtual lane and no adaptive routing",
                         places.size()),
             "Unless the routing engine separates these routes by lane (lash, dfsssp, torus-2QoS), use ftree or updn"}};
}

Findings uneven(const CheckInput& input) {
    const Topology& topology = input.topology();
    std::vector<unsigned> lids;
    for (const auto& group : every_host_port(topology))
        lids.push_back(topology.nodes[group[0].node].lid(group[0].port).value);
    Findings findings;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Result<UnicastTable>& table = input.fabric->tables[index];
        if (!table || table->empty()) continue;
        std::array<std::size_t, 256> destinations{};
        for (const unsigned lid : lids) ++destinations.at(lid < table->size() ? (*table)[lid] : 0);
        std::map<std::pair<NodeIndex, double>, std::vector<PortNumber>> bundles;
        for (PortNumber number = 1; number <= topology.nodes[index].port_count(); ++number) {
            const Port& port = topology.port({index, number});
            const bool active =
                port.info ? port.info->state() >= PortState::active : topology.source == Topology::Source::file;
            if (active && port.peer && topology.nodes[port.peer->node].is_switch())
                bundles[{port.peer->node, port.rate.data_gbps()}].push_back(number);
        }
        for (const auto& entry : bundles) {
            const auto [idle, busy] =
                std::ranges::minmax(entry.second, {}, [&](PortNumber port) { return destinations.at(port); });
            if (destinations.at(busy) < 2 * destinations.at(idle) + 4 ||
                !input.fabric->routes->load.contains({index, busy}))
                continue;
            findings.push_back({Severity::warning,
                                {with_figure(input.cable({index, busy}), counted(destinations.at(busy), "host port")),
                                 with_figure(input.cable({index, idle}), counted(destinations.at(idle), "host port"))},
                                fmt::format("routes to {} use this link, but only {} use the parallel one on port {}; "
                                            "they should share them evenly",
                                            counted(destinations.at(busy), "host port"), destinations.at(idle), idle),
                                reroute,
                                compared(destinations.at(idle), destinations.at(busy), "destinations")});
        }
    }
    return findings;
}

Findings adaptive(const CheckInput& input) {
    if (input.fabric->adaptive.empty()) return {};
    return {{Severity::note,
             {},
             fmt::format("adaptive routing is on in {}, so each route that was followed is one possible path",
                         counted(input.fabric->adaptive.size(), "switch", "es")),
             "Nothing"}};
}

constexpr std::array<Check, 5> route_table{{
    {"route-unreachable", Need::routes, unreachable},
    {"route-loop", Need::routes, forwarding_loops},
    {"credit-loop", Need::static_routes, credit_loop},
    {"route-imbalance", Need::static_routes, uneven},
    {"adaptive-routing", Need::routes, adaptive},
}};

}  // namespace

std::span<const Check> route_checks() { return route_table; }

}  // namespace diag

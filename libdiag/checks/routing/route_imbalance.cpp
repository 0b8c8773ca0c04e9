#include "analysis/route_choices.hpp"
#include "analysis/routing.hpp"
#include "checks/routing/route_faults.hpp"

namespace diag::checks {
namespace {

using Destinations = std::array<std::size_t, 256>;  // host ports, by the port that a table gives them

struct Imbalance {
    PortRef busy, idle;
    std::size_t most, fewest;
};

bool is_in_service(const SeenPort& port) {
    return port.near().info ? port.near().info->state() >= PortState::active : port.fabric.is_saved();
}

// The ports that lead to one switch at one rate.
std::map<std::pair<NodeIndex, double>, std::vector<PortNumber>> parallel_links(const SeenNode& each) {
    std::map<std::pair<NodeIndex, double>, std::vector<PortNumber>> bundles;
    for (PortNumber number = 1; number <= each.node().port_count(); ++number) {
        const SeenPort port = each.fabric.port({each.index, number});
        const auto peer = each.fabric.topology.switch_behind(port.at);
        if (peer && is_in_service(port)) bundles[{*peer, port.near().rate.data_gbps()}].push_back(number);
    }
    return bundles;
}

// Links are compared only with those of their own rate.
std::optional<Missing> missing_balance(const SeenNode& each) {
    if (const auto why = missing_table(each)) return why;

    const auto lacks_rate = [](const auto& bundle) { return bundle.first.second == 0; };
    return unless(std::ranges::none_of(parallel_links(each), lacks_rate), Missing::rate);
}

// `most` counts only the destinations that any of the ports could serve, and `fewest` all, to be on the safe side.
std::optional<Imbalance> imbalance_among(const SeenNode& each, std::vector<PortNumber> ports,
                                         const Destinations& shared, const Destinations& all) {
    const PortRef busy{each.index, std::ranges::max(ports, {}, [&](PortNumber port) { return shared.at(port); })};
    std::erase_if(ports, [&](PortNumber number) {
        const SeenPort port = each.fabric.port({each.index, number});
        return !is_in_service(port) || port.near().rate != each.fabric.topology.port(busy).rate;
    });
    if (ports.empty() || !each.fabric.seen.routes->load.contains(busy)) return std::nullopt;

    const PortNumber idle = std::ranges::min(ports, {}, [&](PortNumber port) { return all.at(port); });
    const Imbalance found{busy, {each.index, idle}, shared.at(busy.port), all.at(idle)};
    return found.most >= 2 * found.fewest + 4 ? std::optional(found) : std::nullopt;
}

// An engine such as dfsssp balances whole routes, so its tables may be uneven in entries that no route uses.
bool shows_in_the_load(const RouteAnalysis& routes, const Imbalance& found) {
    const auto idle = routes.load.find(found.idle);
    return idle == routes.load.end() || routes.load.at(found.busy) >= 2 * idle->second;
}

std::vector<Imbalance> imbalances_at(const SeenNode& each, const Destinations& all,
                                     const std::vector<EqualUplinks>& uplinks) {
    std::vector<Imbalance> found;
    for (const auto& [peer, ports] : parallel_links(each)) {
        if (const auto one = imbalance_among(each, ports, all, all)) found.push_back(*one);
    }

    for (const EqualUplinks& set : uplinks) {
        Destinations shared{};
        for (const auto& [port, count] : set.destinations) shared.at(port) = count;
        const auto one = found.empty() ? imbalance_among(each, set.ports, shared, all) : std::nullopt;
        if (one && shows_in_the_load(*each.fabric.seen.routes, *one)) found.push_back(*one);
    }
    return found;
}

Finding about_imbalance(const FabricEvidence& fabric, const Imbalance& each) {
    const bool is_parallel = fabric.topology.switch_behind(each.busy) == fabric.topology.switch_behind(each.idle);
    return {
        .places = {with_figure(fabric.port(each.busy).place(), counted(each.most, "host port")),
                   with_figure(fabric.port(each.idle).place(), counted(each.fewest, "host port"))},
        .evidence = fmt::format(
            "routes to {} use this link, but only {} use the {} one on port {}; they should share them evenly",
            counted(each.most, "host port"), each.fewest, is_parallel ? "parallel" : "equally short", each.idle.port),
        .next_step = reroute,
        .facts = compared(each.fewest, each.most, "destinations")};
}

// The switches above the uneven ones to which no table sends any host's packets.
std::set<NodeIndex> idle_switches(const FabricEvidence& fabric, const std::vector<Imbalance>& found,
                                  const std::vector<std::vector<EqualUplinks>>& uplinks,
                                  const std::set<NodeIndex>& fed) {
    std::set<NodeIndex> idle;
    for (const Imbalance& each : found) {
        for (const EqualUplinks& set : uplinks[each.busy.node]) {
            for (const PortNumber port : set.ports) {
                const NodeIndex above = *fabric.topology.switch_behind({each.busy.node, port});
                if (!fed.contains(above)) idle.insert(above);
            }
        }
    }
    return idle;
}

Finding about_idle_switches(const FabricEvidence& fabric, const std::set<NodeIndex>& idle, const Imbalance& example) {
    Finding finding{
        .evidence = fmt::format(
            "no route to a host goes up through {}, though {} on equally short paths; \"{}\" sends {} out of port {}",
            counted(idle.size(), "switch", "es"), idle.size() == 1 ? "it is" : "they are",
            fabric.names().name_of(fabric.node(example.busy.node).node()), counted(example.most, "host port"),
            example.busy.port),
        .next_step = "Check the routing engine's list of root switches, and make the subnet manager route afresh",
        .facts = compared(0, idle.size(), "idle_switches")};
    for (const NodeIndex node : idle) finding.places.push_back(fabric.node(node).place());
    return finding;
}

void judge_route_imbalance(const SubnetEvidence& fabric, Report& report) {
    if (!fabric.seen.adaptive.empty()) return report.cannot_run(Missing::static_routes);
    if (!fabric.seen.routes) return report.cannot_run(Missing::route_survey);

    std::vector<Lid> host_lids;
    for (const auto& planes : every_host_port(fabric.topology))
        host_lids.push_back(fabric.topology.nodes[planes[0].node].lid(planes[0].port));
    const auto uplinks = equal_uplinks(fabric.topology, fabric.seen.tables);

    std::vector<Imbalance> found;
    std::set<NodeIndex> fed;
    for (const SeenNode& each : fabric.nodes()) {
        if (!each.node().is_switch()) continue;
        for (const EqualUplinks& set : uplinks[each.index]) {
            for (const PortNumber port : set.ports) {
                if (set.destinations.contains(port)) fed.insert(*fabric.topology.switch_behind({each.index, port}));
            }
        }
        if (!report.judged_unless(each, missing_balance(each))) continue;

        const UnicastTable& table = *fabric.seen.tables[each.index];
        Destinations all{};
        for (const Lid lid : host_lids) ++all.at(lid.value < table.size() ? table[lid.value] : 0);
        std::ranges::move(imbalances_at(each, all, uplinks[each.index]), std::back_inserter(found));
    }

    // Switches that the routing leaves out are the one cause of all that is uneven below them.
    Findings findings;
    if (const auto idle = idle_switches(fabric, found, uplinks, fed); !idle.empty()) {
        findings.push_back(about_idle_switches(fabric, idle, found[0]));
        std::erase_if(found,
                      [&](const Imbalance& each) { return idle.contains(*fabric.topology.switch_behind(each.idle)); });
    }
    for (const Imbalance& each : found) findings.push_back(about_imbalance(fabric, each));

    for (Finding& finding : findings) {
        if (fabric.is_saved())
            finding.evidence += "; that matters less if the switches route adaptively, which the files do not show";
    }
    report.add(std::move(findings));
}

}  // namespace

extern const Check route_imbalance{
    .name = "route-imbalance",
    .title = "balance of routes",
    .subjects = Subject::switches,
    .finds = "one link has twice the destinations of another that would serve as well",
    .trigger =
        "Of two equally fast links of a switch, one carries the routes to at least twice as many host ports as the "
        "other, plus four. "
        "It compares links to the same switch, and uplinks that are on equally short paths. It is not checked with "
        "adaptive routing.",
    .causes = "A link came back, and the subnet manager kept the old routes. Or its list of root switches lacks some.",
    .remedy = "Check that list, and make the subnet manager route afresh.",
    .judge = judge_route_imbalance,
};

}  // namespace diag::checks

#include "analysis/routing.hpp"
#include "checks/routing/route_faults.hpp"

namespace diag::checks {
namespace {

// The ports that lead to one switch at one rate.
std::map<std::pair<NodeIndex, double>, std::vector<PortNumber>> parallel_links(const SeenNode& each) {
    std::map<std::pair<NodeIndex, double>, std::vector<PortNumber>> bundles;
    for (PortNumber number = 1; number <= each.node().port_count(); ++number) {
        const Port& port = each.node().ports[number];
        const bool is_active = port.info ? port.info->state() >= PortState::active : each.fabric.is_saved();
        if (is_active && port.peer && each.fabric.node(port.peer->node).node().is_switch())
            bundles[{port.peer->node, port.rate.data_gbps()}].push_back(number);
    }
    return bundles;
}

// Links are compared only with those of their own rate.
std::optional<Missing> missing_balance(const SeenNode& each) {
    if (const auto why = missing_table(each)) return why;

    const auto lacks_rate = [](const auto& bundle) { return bundle.first.second == 0; };
    return unless(std::ranges::none_of(parallel_links(each), lacks_rate), Missing::rate);
}

void judge_balance(const SeenNode& each, const std::vector<Lid>& host_lids, Report& report) {
    const FabricEvidence& fabric = each.fabric;
    const UnicastTable& table = *fabric.seen.tables[each.index];
    std::array<std::size_t, 256> destinations{};  // by port
    for (const Lid lid : host_lids) ++destinations.at(lid.value < table.size() ? table[lid.value] : 0);

    for (const auto& [peer, ports] : parallel_links(each)) {
        const auto [idle, busy] =
            std::ranges::minmax(ports, {}, [&](PortNumber port) { return destinations.at(port); });
        const std::size_t fewest = destinations.at(idle);
        const std::size_t most = destinations.at(busy);
        if (most < 2 * fewest + 4 || !fabric.seen.routes->load.contains({each.index, busy})) continue;

        report.add({.places = {with_figure(fabric.port({each.index, busy}).place(), counted(most, "host port")),
                               with_figure(fabric.port({each.index, idle}).place(), counted(fewest, "host port"))},
                    .evidence = fmt::format("routes to {} use this link, but only {} use the parallel one on port {}; "
                                            "they should share them evenly",
                                            counted(most, "host port"), fewest, idle),
                    .next_step = reroute,
                    .facts = compared(fewest, most, "destinations")});
    }
}

void judge_route_imbalance(const SubnetEvidence& fabric, Report& report) {
    if (!fabric.seen.adaptive.empty()) return report.cannot_run(Missing::static_routes);
    if (!fabric.seen.routes) return report.cannot_run(Missing::route_survey);

    std::vector<Lid> host_lids;
    for (const auto& planes : every_host_port(fabric.topology))
        host_lids.push_back(fabric.topology.nodes[planes[0].node].lid(planes[0].port));

    for (const SeenNode& each : fabric.nodes()) {
        if (each.node().is_switch() && report.judged_unless(each, missing_balance(each)))
            judge_balance(each, host_lids, report);
    }
}

}  // namespace

extern const Check route_imbalance{
    .name = "route-imbalance",
    .title = "balance of routes",
    .subjects = Subject::switches,
    .finds = "one of several parallel links has twice the destinations of another",
    .trigger =
        "Of two equally fast links between the same switches, one carries the routes to at least twice as many host "
        "ports as the other, plus four. It is not checked with adaptive routing.",
    .causes = "A link came back, and the subnet manager kept the old routes.",
    .remedy = "Make the subnet manager route afresh.",
    .judge = judge_route_imbalance,
};

}  // namespace diag::checks

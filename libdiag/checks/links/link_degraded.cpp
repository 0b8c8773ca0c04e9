#include "checks/links/link_rates.hpp"

namespace diag::checks {
namespace {

// Cables fail one by one. What many links of a switch have in common was bought or set up that way.
bool is_usual_at(const Topology& topology, PortRef at) {
    const Node& node = topology.nodes[at.node];
    const Port& port = topology.port(at);
    const bool faces_a_switch = topology.nodes[port.peer->node].is_switch();

    std::size_t links = 0;
    std::size_t alike = 0;
    for (const Port& other : node.ports) {
        if (!node.is_switch() || &other == node.ports.data() || !other.is_linked() || !other.rate.known()) continue;
        if (other.peer &&
            (topology.nodes[other.peer->node].is_switch() != faces_a_switch || topology.is_inner_link(*other.peer)))
            continue;
        ++links;
        if (other.rate == port.rate) ++alike;
    }

    // A single lane is what a link falls back to.
    return port.rate.lanes == 1 ? alike >= 4 && alike == links
                                : (alike >= 2 && 2 * alike > links) || (alike >= 4 && 4 * alike >= links);
}

bool joins_switches(const SeenPort& cable) { return cable.fabric.node(cable.near().peer->node).node().is_switch(); }

// `cables` all run at one rate below `best`. `totals` counts the fabric's cables, by whether they join two switches.
void report_shortfall(const std::vector<SeenPort>& cables, LinkRate best, std::map<bool, std::size_t> totals,
                      Report& report) {
    const Topology& topology = cables[0].fabric.topology;
    const LinkRate rate = cables[0].near().rate;
    std::map<bool, std::size_t> counts;
    for (const SeenPort& cable : cables) ++counts[joins_switches(cable)];

    std::vector<Place> by_design;
    for (const SeenPort& cable : cables) {
        const std::size_t alike = counts[joins_switches(cable)];
        if ((alike >= 3 && 2 * alike > totals[joins_switches(cable)]) ||
            (is_split(topology, cable.at) && rate.speed == best.speed) || is_usual_at(topology, cable.at) ||
            is_usual_at(topology, *cable.near().peer)) {
            by_design.push_back(with_figure(cable.place(), to_string(rate)));
            continue;
        }

        report.add(
            {.places = {cable.place()},
             .evidence = fmt::format("it runs at {}, but both ends have {} enabled", to_string(rate), to_string(best)),
             .next_step = {"Reseat or replace this cable, then make it retrain", Advice::retrain_link},
             .facts = {best, rate}});
    }
    if (by_design.empty()) return;

    report.add(
        {.severity = Severity::note,
         .places = by_design,
         .evidence = fmt::format("{} at {}, as many links beside {} do, although both ends have {} enabled",
                                 by_design.size() == 1 ? "it runs" : fmt::format("{} links run", by_design.size()),
                                 to_string(rate), by_design.size() == 1 ? "it" : "them", to_string(best)),
         .next_step = "Nothing, if the cables are of that speed or the ports are split",
         .facts = {best, rate},
         .subject = to_string(rate) + to_string(best)});
}

void judge_link_degraded(const FabricEvidence& fabric, Report& report) {
    // By the rate that they have, and the one that is enabled.
    std::map<std::tuple<std::uint8_t, Speed, std::uint8_t, Speed>, std::vector<SeenPort>> shortfalls;
    std::map<bool, std::size_t> totals;
    for (const SeenPort& cable : fabric.cables()) {
        ++totals[joins_switches(cable)];
        const auto enabled = sure_headroom(cable, Ability::enabled);
        report.judged_unless(
            cable, unless(enabled.has_value(), has_a_sure_rate(cable) ? Missing::port_settings : Missing::rate));

        if (enabled && enabled->could_carry_more())
            shortfalls[{enabled->active.lanes, enabled->active.speed, enabled->best.lanes, enabled->best.speed}]
                .push_back(cable);
    }

    for (const auto& [shortfall, cables] : shortfalls)
        report_shortfall(cables, sure_headroom(cables[0], Ability::enabled)->best, totals, report);
}

}  // namespace

extern const Check link_degraded{
    .name = "link-degraded",
    .title = "degraded links",
    .subjects = Subject::cables,
    .action = Action::reseat,
    .finds = "a link is narrower or slower than both ends have enabled",
    .trigger =
        "The link runs below the best width and speed that both ends have enabled. If many links beside it fall short "
        "in the same way, that is probably by design, and they share one note.",
    .causes = "A lane is dirty or broken, or the cable is of an older generation.",
    .remedy = "Reseat or replace the cable, then make it retrain.",
    .judge = judge_link_degraded,
};

}  // namespace diag::checks

#include "analysis/plan_matching.hpp"
#include "analysis/port_names.hpp"
#include "checks/cabling/planned_cables.hpp"

namespace diag::checks {
namespace {

// The rate that the saved fabric has for this very cable.
PlannedRate saved_rate(const SeenPort& cable) {
    const Topology& now = cable.fabric.topology;
    if (!cable.fabric.seen.expected) return {};

    const Topology& then = cable.fabric.seen.expected->topology;
    const auto node = then.find(now.nodes[cable.at.node].guid());
    if (!node || cable.at.port > then.nodes[*node].port_count()) return {};

    const Port& old = then.port({*node, cable.at.port});
    const PortRef peer = *cable.near().peer;
    const bool is_same =
        old.peer && old.peer->port == peer.port && then.nodes[old.peer->node].guid() == now.nodes[peer.node].guid();
    return is_same && old.rate.known() ? PlannedRate{old.rate} : PlannedRate{};
}

// A plan overrules a saved fabric.
PlannedRate expected_rate(const SeenPort& cable, const PlannedPorts& planned) {
    const Topology& now = cable.fabric.topology;
    PlannedRate rate = saved_rate(cable);

    const auto rows = planned.find({now.nodes[cable.at.node].guid(), cable.at.port});
    if (rows == planned.end()) return rate;
    for (const PlannedCable& each : rows->second) {
        if (agrees(*each.row, now) && !each.row->rate.empty()) rate = each.row->rate;
    }
    return rate;
}

// The cables all run at one rate.
Finding about_rate(const std::vector<SeenPort>& cables, PlannedRate wanted) {
    const SeenPort& first = cables[0];
    const LinkRate rate = wanted.parts.lanes == 1 ? first.near().rate : first.fabric.planes.cable_rate(first.at);
    const bool is_slow = wanted.is_above(rate);
    Finding finding{
        .severity = is_slow ? Severity::warning : Severity::note,
        .evidence = fmt::format("{} at {}, not at the expected {}",
                                cables.size() == 1 ? "it runs" : fmt::format("{} cables run", cables.size()),
                                to_string(rate), wanted.text()),
        .next_step = is_slow ? "Check the cable's type and what both ends have enabled; then reseat it"
                             : "Correct the plan, or save the fabric again",
        .facts =
            wanted.parts == LinkRate{} ? Facts{std::uint64_t{wanted.gbps}, rate, "Gb/s"} : Facts{wanted.parts, rate},
        .subject = cables.size() == 1 ? "" : wanted.text() + to_string(rate)};

    for (const SeenPort& cable : cables) finding.places.push_back(cable.place());
    return finding;
}

void judge_cable_rate(const SubnetEvidence& fabric, Report& report) {
    if (!fabric.seen.has_expectations()) return report.cannot_run(Missing::expected_fabric);

    const PlannedPorts planned = planned_ports(fabric.seen.plans);
    std::map<std::pair<std::string, std::string>, std::vector<SeenPort>> wrong;  // by both rates
    std::set<PortRef> plugs;
    for (const SeenPort& cable : fabric.cables()) {
        const PlannedRate wanted = expected_rate(cable, planned);
        if (!is_outside_cable(fabric.topology, cable.at) || (wanted.empty() && !fabric.planes.leads(cable.at)))
            continue;

        const LinkRate rate = cable.near().rate;
        const auto why = wanted.empty() ? Missing::expected_rate : unless(rate.known(), Missing::rate);
        if (!report.judged_unless(cable, why) || wanted.admits(rate)) continue;

        // A plan gives the rate of all planes together. One that is lost has its own finding.
        const auto planes = static_cast<std::uint8_t>(fabric.planes.plug_of(cable.at).size());
        if (rate.lanes == 1 &&
            (wanted.admits({planes, rate.speed}) || wanted.admits(fabric.planes.cable_rate(cable.at))))
            continue;
        if (plugs.insert(fabric.planes.lead_of(cable.at)).second)
            wrong[{wanted.text(), to_string(rate)}].push_back(cable);
    }

    for (const auto& [rates, cables] : wrong) {
        const auto add = [&](const std::vector<SeenPort>& together) {
            Finding finding = about_rate(together, expected_rate(together[0], planned));
            cite(finding, planned);
            report.add(std::move(finding));
        };

        // So many have one cause.
        if (cables.size() > 3) {
            add(cables);
        } else {
            for (const SeenPort& cable : cables) add({cable});
        }
    }
}

}  // namespace

extern const Check cable_rate{
    .name = "cable-rate",
    .title = "expected rates",
    .subjects = Subject::cables,
    .action = Action::check,
    .finds = "a link has another speed or width than expected",
    .trigger = "It is slower than the plan or the saved fabric says. A faster one is a note.",
    .causes = "Cables of a slower type, a speed that is not enabled, or a damaged cable.",
    .remedy = "Check the cable's type and what both ends have enabled; then reseat it.",
    .judge = judge_cable_rate,
};

}  // namespace diag::checks

#include "checks/links/link_rates.hpp"

namespace diag::checks {
namespace {

// What the comparable links of a switch say about one of its links.
struct SiblingRates {
    bool has_siblings = false;
    std::optional<LinkRate> faster{};  // if they suggest one
    std::string who{};                 // runs at that
    bool is_parallel = false;
};

SiblingRates compare_with_siblings(const Topology& topology, PortRef at) {
    const Port& port = topology.port(at);
    const Node& peer = topology.nodes[port.peer->node];

    std::vector<std::pair<std::uint8_t, Speed>> alike;
    std::optional<LinkRate> wider;
    for (const Port& other : topology.nodes[at.node].ports) {
        if (!other.peer || !other.rate.known() || &other == &port) continue;
        const Node& far = topology.nodes[other.peer->node];
        if (far.info.type() != peer.info.type() || far.info.device_id() != peer.info.device_id() ||
            topology.is_inner_link(*other.peer))
            continue;

        if (&far == &peer && other.rate.data_gbps() > port.rate.data_gbps())
            return {true, other.rate, "a parallel link runs", true};
        if (port.rate.lanes == 1 && other.rate.lanes >= 4 && other.rate.speed >= port.rate.speed) wider = other.rate;
        alike.emplace_back(other.rate.lanes, other.rate.speed);
    }

    // One device ID covers cards of full and of half speed. Several slow links on a switch are a choice, not a fault.
    const auto usual = majority_of(alike);
    if (usual && usual->second >= 2 && (alike.size() - usual->second) * 8 <= alike.size()) {
        const LinkRate rate{usual->first.first, usual->first.second};
        if (rate.data_gbps() > port.rate.data_gbps())
            return {true, rate, fmt::format("{} comparable links on that switch run", usual->second)};
    }
    return {!alike.empty(), wider, "comparable links on that switch run"};
}

void judge_rate(const SeenPort& cable, Report& report) {
    const Topology& topology = cable.fabric.topology;
    const Port& port = cable.near();
    const Node& peer = topology.nodes[port.peer->node];
    if (!has_a_sure_rate(cable)) return report.not_judged(cable, Missing::rate);

    const auto enabled = sure_headroom(cable, Ability::enabled);
    const auto supported = sure_headroom(cable, Ability::supported);
    if (enabled && enabled->could_carry_more()) return report.not_judged(cable, Missing::other_finding);
    if ((supported && !supported->could_carry_more()) || is_split(topology, cable.at)) return report.judged(cable);

    SiblingRates usual = compare_with_siblings(topology, cable.at);
    if (!usual.faster && peer.is_switch() && cable.far().rate.known()) {
        if (SiblingRates far = compare_with_siblings(topology, *port.peer); far.has_siblings) usual = std::move(far);
    }
    if (!report.judged_unless(cable, unless(usual.has_siblings, Missing::peers)) || !usual.faster) return;

    // Without device IDs, a slower model cannot be told from a slow link.
    const bool may_be_its_model =
        cable.fabric.is_saved() && port.rate.lanes > 1 && peer.info.device_id() == 0 && !usual.is_parallel;
    report.add({.severity = may_be_its_model ? Severity::note : Severity::warning,
                .places = {cable.place()},
                .evidence = fmt::format(
                    "it runs at {}, while {} at {}{}", to_string(port.rate), usual.who, to_string(*usual.faster),
                    may_be_its_model ? "; the saved fabric does not say whether the models differ" : ""),
                .next_step = {"Check the cable's type, and what both ends have enabled", Advice::check_enabled_rates},
                .facts = {*usual.faster, port.rate}});
}

void judge_link_slow(const SubnetEvidence& fabric, Report& report) {
    for (const SeenPort& cable : fabric.cables()) {
        if (cable.near().peer->node != cable.at.node) judge_rate(cable, report);
    }
}

}  // namespace

extern const Check link_slow{
    .name = "link-slow",
    .title = "slow links",
    .subjects = Subject::cables,
    .action = Action::check,
    .finds = "a link is slower than the comparable links beside it",
    .trigger =
        "The link is slower than another between the same two nodes, or than nearly all links from its switch to the "
        "same kind of device.",
    .causes = "The cable is of another type, or a speed was disabled at one end.",
    .remedy = "Check the cable's type, and which speeds each end has enabled.",
    .judge = judge_link_slow,
};

}  // namespace diag::checks

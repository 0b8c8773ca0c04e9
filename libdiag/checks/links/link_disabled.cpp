#include "checks/cabling/planned_cables.hpp"
#include "checks/links/out_of_service.hpp"

namespace diag::checks {
namespace {

// The cables that were there or should be, by each end that the fabric has.
std::map<PortRef, End> known_far_ends(const SubnetEvidence& fabric) {
    const Topology& topology = fabric.topology;
    std::map<PortRef, End> far_ends;
    for (const LostLink& link : topology.lost_links) {
        const End far = link.peer_guid ? lost_cable(topology, link, fabric.names()).back() : End{};
        const auto at = topology.find(link.peer_guid, link.peer_port);
        far_ends.emplace(link.at, at ? fabric.port(*at).place()[0] : far);
        if (at) far_ends.emplace(*at, fabric.port(link.at).place()[0]);
    }

    for (const PlannedCable& cable : planned_cables(fabric.seen.plans)) {
        if (cable.near->node_guid) far_ends.emplace(port_at(topology, cable.near->socket()), cable.place()[1]);
    }
    return far_ends;
}

std::optional<End> far_end_of(const SubnetEvidence& fabric, PortRef at, const std::map<PortRef, End>& known) {
    if (const auto behind = fabric.seen.behind(at)) return end_of(*behind->first, behind->second, fabric.names());
    return known.contains(at) ? std::optional(known.at(at)) : std::nullopt;
}

Finding about_isolation(const Isolation& isolation, const NameMap& names) {
    return {.severity = Severity::note,
            .places = {place_of(isolation, names)},
            .evidence = fmt::format("this link was isolated as {} {}", isolation.id(), to_string(isolation.taken)),
            .next_step = {"Once the cable is mended, bring it back", Advice::restore_link}};
}

void judge_link_disabled(const SubnetEvidence& fabric, Report& report) {
    const std::vector<const Isolation*> isolated = isolations_in_force(fabric);
    for (const Isolation* each : isolated) report.add(about_isolation(*each, fabric.names()));

    const std::map<PortRef, End> known = known_far_ends(fabric);
    Finding spare{.severity = Severity::note,
                  .next_step = {"Nothing, if that is meant. Otherwise enable them", Advice::enable_port},
                  .subject = "ports " + fabric.seen.name};
    for (const SeenNode& each : fabric.nodes()) {
        const Node& node = each.node();
        if (!node.is_switch()) continue;

        const auto has_settings = [](const Port& port) { return port.info || port.peer; };
        const bool is_known = node.ports[0].info && std::ranges::all_of(std::span(node.ports).subspan(1), has_settings);
        report.judged_unless(each, unless(is_known, Missing::port_settings));

        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            const auto is_this = [&](const Isolation* entry) { return entry->has_end(node.guid(), number); };
            if (!node.ports[number].is_disabled() || std::ranges::any_of(isolated, is_this)) continue;

            const End near = fabric.port({each.index, number}).place()[0];
            const auto far = far_end_of(fabric, {each.index, number}, known);
            if (!far) {
                spare.places.push_back({near});
                continue;
            }
            report.add({.places = {far->name.empty() && !far->guid ? Place{near} : Place{near, *far}},
                        .evidence = fmt::format("this link is down because port {} of \"{}\" is disabled",
                                                port_text(near.panel, number), near.name),
                        .next_step = {"Unless that is meant, enable the port", Advice::enable_port}});
        }
    }

    spare.evidence =
        counted(spare.places.size(), "switch port") + (spare.places.size() == 1 ? " is" : " are") + " disabled";
    if (!spare.places.empty()) report.add(std::move(spare));
}

}  // namespace

extern const Check link_disabled{
    .name = "link-disabled",
    .title = "disabled ports",
    .subjects = Subject::switches,
    .places_lack_links = true,
    .finds = "a link is isolated, or a switch port is disabled",
    .trigger =
        "A switch port is disabled. It is a warning if the port had a link or should have one, and the ledger of "
        "isolated links does not have it. Otherwise it is a note.",
    .causes = "Someone has taken the link out of service, or the switch keeps its unused ports off.",
    .remedy = "Enable the port when the cable is mended.",
    .judge = judge_link_disabled,
};

}  // namespace diag::checks

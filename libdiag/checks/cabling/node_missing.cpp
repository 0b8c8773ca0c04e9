#include "checks/cabling/differences.hpp"
#include "checks/links/out_of_service.hpp"

namespace diag::checks {
namespace {

using Devices = std::map<std::string, PlannedCables>;  // by name in lower case

// The devices that hang together with the first one, which leave `absent`. The one with most cables comes first.
std::vector<PlannedCables> take_part(Devices& absent) {
    std::vector<PlannedCables> part{std::move(absent.extract(absent.begin()).mapped())};
    for (std::size_t next = 0; next < part.size(); ++next) {
        for (const PlannedCable& cable : PlannedCables(part[next])) {
            const auto neighbour = cable.far->node_guid ? absent.end() : absent.find(lower_case(device_of(*cable.far)));
            if (neighbour != absent.end()) part.push_back(std::move(absent.extract(neighbour).mapped()));
        }
    }

    const auto largest = std::ranges::max_element(part, {}, &PlannedCables::size);
    std::rotate(part.begin(), largest, largest + 1);
    return part;
}

End planned_end(const SubnetEvidence& fabric, const PlanEnd& end) {
    if (!end.node_guid) return {.name = end.device, .label = end.port};
    return end_of(fabric.topology, port_at(fabric.topology, end.socket()), fabric.names());
}

Finding about_absent_devices(const SubnetEvidence& fabric, const PlannedCables& cables, std::size_t devices) {
    const PlanEnd& first = *cables[0].near;
    const std::string name = device_of(first);
    const bool is_all_gone = fabric.seen.hosts.find(name) == nullptr && cables.size() > 1;
    Finding finding{
        .evidence = fmt::format("{}{} is not on the fabric{}", quote(cables.size() == 1 ? first.device : name),
                                is_all_gone ? "" : " " + quote(first.port),
                                devices > 1 ? ", with " + counted(devices - 1, "more device") + " behind it" : ""),
        .next_step = "Check its power and its cables, and that its name is the plan's",
        .subject = lower_case(name)};

    const auto key_of = [](const End& end, const PlanEnd& planned) {
        return identity_of(end) + planned.rack + planned.height;
    };
    std::set<std::set<std::string>> listed;
    for (const PlannedCable& cable : cables) {
        Place place{planned_end(fabric, *cable.near), planned_end(fabric, *cable.far)};
        if (listed.insert({key_of(place[0], *cable.near), key_of(place[1], *cable.far)}).second)
            finding.places.push_back(std::move(place));
    }

    cite(finding, cables);
    return finding;
}

void judge_planned_devices(const SubnetEvidence& fabric, Report& report) {
    Devices absent;
    std::set<Guid> present;
    for (const PlannedCable& cable : planned_cables(fabric.seen.plans)) {
        const Guid guid = cable.near->node_guid;
        if (!guid) absent[lower_case(device_of(*cable.near))].push_back(cable);
        if (guid && present.insert(guid).second && !(fabric.seen.expected && fabric.seen.expected->topology.find(guid)))
            report.judged(cable);
    }

    const std::set<Socket> uncertain = uncertain_ports(fabric.topology);
    const auto is_uncertain = [&](const PlannedCable& cable) { return uncertain.contains(cable.far->socket()); };
    const auto joins_the_fabric = [](const PlannedCable& cable) { return static_cast<bool>(cable.far->node_guid); };
    const bool hides_nodes = fabric.seen.hides_nodes();
    while (!absent.empty()) {
        const std::vector<PlannedCables> part = take_part(absent);
        PlannedCables cables;
        for (const PlannedCables& device : part) std::ranges::copy(device, std::back_inserter(cables));

        const bool may_be_there = std::ranges::any_of(cables, is_uncertain) ||
                                  (hides_nodes && std::ranges::none_of(cables, joins_the_fabric));
        for (const PlannedCables& device : part)
            report.judged_unless(device[0], unless(!may_be_there, Missing::uncertain_link));

        const auto is_disabled = [&](const PlannedCable& cable) {
            return is_left_to_link_disabled(fabric, {planned_end(fabric, *cable.far)});
        };
        if (!may_be_there && !std::ranges::all_of(cables, is_disabled))
            report.add(about_absent_devices(fabric, cables, part.size()));
    }
}

void judge_node_missing(const SubnetEvidence& fabric, Report& report) {
    const auto differences = find_differences(fabric, report);
    if (!differences) return;

    for (NodeIndex index = 0; fabric.seen.expected && index < fabric.seen.expected->topology.nodes.size(); ++index) {
        const End node = end_of(fabric.seen.expected->topology, index, fabric.names());
        report.judged_unless(SubjectAt{{node}},
                             unless(!differences->hidden_nodes.contains(node.guid), Missing::uncertain_link));
    }

    for (const FabricPart& part : differences->missing_parts) {
        const auto is_disabled = [&](const Place& cable) { return is_left_to_link_disabled(fabric, cable); };
        if (!part.has_switch && std::ranges::all_of(part.places, is_disabled)) continue;

        const bool is_replaced = !part.successor.empty();
        report.add({.severity = part.has_switch && !is_replaced ? Severity::critical : Severity::warning,
                    .places = part.places,
                    .evidence = part.main_node + " is missing" + part.others_text() +
                                (is_replaced ? "; in its place is " + part.successor : ""),
                    .next_step = is_replaced ? save_again : "Check its power and its cables"});
    }
    judge_planned_devices(fabric, report);
}

}  // namespace

extern const Check node_missing{
    .name = "node-missing",
    .title = "expected nodes",
    .subjects = Subject::nodes,
    .action = Action::connect,
    .places_lack_links = true,
    .finds = "an expected node is not on the fabric",
    .trigger =
        "A node of the expected fabric is not on the fabric, or a node with another name is in its place. It is "
        "critical if the node is a switch of a saved fabric.",
    .causes = "It is off or unplugged, or the plan has a mistake in its name.",
    .remedy = "Check its power, its cables and its name, or save the fabric again.",
    .judge = judge_node_missing,
};

}  // namespace diag::checks

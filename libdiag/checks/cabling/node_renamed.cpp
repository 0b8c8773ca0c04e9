#include "checks/cabling/planned_cables.hpp"

namespace diag::checks {
namespace {

SeenNode planned_node(const SubnetEvidence& fabric, const PlannedCable& cable) {
    return fabric.node(*fabric.topology.find(cable.near->node_guid));
}

// The planned name and the present one. Both are empty for all nodes with the factory's name, which are one finding.
std::pair<std::string, std::string> names_of(const SubnetEvidence& fabric, const PlannedCable& cable) {
    const Node& node = planned_node(fabric, cable).node();
    const std::string name = fabric.names().name_of(node);
    if (is_factory_name(short_name(name))) return {};

    const bool names_one_node = node.is_switch() || device_of(*cable.near) == cable.near->device;
    return {lower_case(device_of(*cable.near)), names_one_node ? short_name(name) : host_in_name(name)};
}

Finding about_renamed_nodes(const SubnetEvidence& fabric, const PlannedCables& cables,
                            const std::string& present_name) {
    Finding finding;
    std::set<Guid> nodes;
    for (const PlannedCable& cable : cables) {
        if (nodes.insert(cable.near->node_guid).second)
            finding.places.push_back(
                with_figure(planned_node(fabric, cable).place(), "planned as " + quote(cable.near->device)));
    }

    if (present_name.empty()) {
        const bool is_one = nodes.size() == 1;
        finding.evidence =
            fmt::format("{} {} the factory's name, so only the cables say that {}", counted(nodes.size(), "node"),
                        is_one ? "has" : "have", is_one ? "it is the planned one" : "they are the planned ones");
        finding.next_step = "Run rdma-ndd on those hosts, and name unmanaged switches in a node name map";
    } else {
        finding.evidence = fmt::format("the plan has {} where the fabric has {}", quote(device_of(*cables[0].near)),
                                       quote(present_name));
        finding.next_step = "Rename it, or correct the plan";
    }

    cite(finding, cables);
    return finding;
}

void judge_node_renamed(const SubnetEvidence& fabric, Report& report) {
    if (fabric.seen.plans.empty())
        return report.cannot_run(fabric.seen.expected ? Missing::plan : Missing::expected_fabric);

    std::set<Guid> listed;
    std::map<std::pair<std::string, std::string>, PlannedCables> renamed;
    for (const PlannedCable& cable : planned_cables(fabric.seen.plans)) {
        if (!cable.near->node_guid) continue;

        // A node that did not give its name has none that could be wrong.
        const SeenNode node = planned_node(fabric, cable);
        const bool has_a_name = node.node().description || fabric.names().find(cable.near->node_guid);
        if (listed.insert(cable.near->node_guid).second)
            report.judged_unless(node, unless(has_a_name, Missing::answer));
        if (cable.near->renamed && has_a_name) renamed[names_of(fabric, cable)].push_back(cable);
    }

    for (const auto& [names, cables] : renamed) report.add(about_renamed_nodes(fabric, cables, names.second));
}

}  // namespace

extern const Check node_renamed{
    .name = "node-renamed",
    .title = "planned names",
    .subjects = Subject::nodes,
    .finds = "a device has another name than the plan gives it",
    .trigger =
        "No device has the planned name, but most of the cables that are planned for it lead to one device that is in "
        "no plan.",
    .causes = "It still has the factory's name, or another host was put in its place.",
    .remedy = "Rename it, name it in a node name map, or correct the plan.",
    .judge = judge_node_renamed,
};

}  // namespace diag::checks

#include "cli/cable_options.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "ibtopo/commands.hpp"
#include "model/products.hpp"
#include "render/csv.hpp"
#include "render/table.hpp"

namespace diag::cli::ibtopo {
namespace {

CableSurvey identities_in(Tool& tool, const Topology& topology) {
    const VendorKeys keys = vendor_keys(tool.args);
    if (const Saved* saved = tool.saved()) {
        CableSurvey survey = saved->snapshot.cables.value_or(CableSurvey());
        survey.sort();
        return survey;
    }

    Session& session = tool.session(Purpose::subnet);
    session.check_routable().or_throw();
    return session.run(survey_identities(session, topology, keys));
}

std::string model_of(const Node& node) {
    const std::string_view chip = chip_of(node.info);
    if (!chip.empty() || node.info.device_id() == 0) return std::string(chip);
    return fmt::format("vendor 0x{:x}, device 0x{:x}", node.info.vendor_id(), node.info.device_id());
}

Record inventory_row(const Node& node, const std::string& name, const std::string& host, const Asic& asic) {
    return {{"type", unless_empty(name_of(node.info.type()))},
            {"name", unless_empty(name)},
            {"host", unless_empty(host)},
            {"node_guid", node.guid()},
            {"model", unless_empty(model_of(node))},
            {"product", unless_empty(asic.product)},
            {"part", unless_empty(asic.part)},
            {"psid", unless_empty(asic.psid)},
            {"firmware", unless_empty(asic.firmware)},
            {"serial", unless_empty(asic.serial)}};
}

}  // namespace

void inventory(Tool& tool, const Topology& topology, const Hosts& hosts) {
    const CableSurvey survey = identities_in(tool, topology);
    std::map<NodeIndex, std::string> owners;
    for (const Host& host : hosts.all) {
        for (const PortRef at : host.ports) owners[at.node] = host.name;
    }

    std::vector<std::pair<std::string, NodeIndex>> nodes;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        if (!topology.nodes[index].is_aggregation_node())
            nodes.emplace_back(tool.names().name_of(topology.nodes[index]), index);
    }
    std::ranges::stable_sort(nodes, natural_less, [](const auto& each) -> std::string_view { return each.first; });
    std::ranges::stable_partition(nodes, [&](const auto& each) { return topology.nodes[each.second].is_switch(); });

    Table table({"NAME", "NODE GUID", "MODEL", "PART", "PSID", "FIRMWARE", "SERIAL"});
    std::vector<Record> rows;
    std::size_t untold = 0;
    for (const auto& [name, index] : nodes) {
        const Node& node = topology.nodes[index];
        const Asic* told = survey.asic_of(node.guid());
        const Asic asic = told == nullptr ? Asic() : *told;
        untold += asic.firmware.empty() ? 1U : 0U;

        table.add({name, to_string(node.guid()), model_of(node), asic.part, asic.psid, asic.firmware, asic.serial});
        rows.push_back(inventory_row(node, name, owners[index], asic));
    }

    tool.write(tool.args.has("csv") ? to_csv(rows, inventory_row({}, "", "", {})) : table.text());
    tool.add("nodes", Value::list_of(rows));
    if (untold != 0)
        tool.log.notice(fmt::format("the firmware of {} of {} is not known: {}", untold, counted(nodes.size(), "node"),
                                    tool.saved() != nullptr
                                        ? "a bundle has it if it was saved with ibdoctor --cables"
                                        : "they are not NVIDIA's, do not answer, or need --vendor-key"));
}

}  // namespace diag::cli::ibtopo

#include "analysis/id_faults.hpp"
#include "cli/sweep_options.hpp"
#include "core/text.hpp"

namespace diag::cli {
namespace {

using Kind = IdFault::Kind;

ToolSpec spec() {
    return {"ibidsverify", "",
            "Looks for LIDs and GUIDs that are 0, or that are used twice in the subnet.\n"
            "If there are none, it prints nothing and exits 0.",
            stock_check, rediscover_option() + sweep_options()};
}

std::string stock_line(const IdFault& fault, const Topology& topology) {
    const Node& node = topology.nodes[fault.at.node];
    const std::string_view end_type = node.info.type() == NodeType::router ? "router" : "ca";
    const std::string_view type = node.is_switch() ? "switch" : end_type;
    const PortRef other = fault.other.value_or(fault.at);
    const Node& holder = topology.nodes[other.node];

    switch (fault.kind) {
        case Kind::zero_lid: return fmt::format("LID 0 found for {} NodeGUID {:#x}", type, node.guid().value);
        case Kind::zero_guid: return fmt::format("{} GUID 0x0 found with LID {}", type, node.lid(fault.at.port).value);
        case Kind::duplicate_lid:
            return fmt::format("LID {} already defined for NodeGUID {:#x}", fault.lid.value, holder.guid().value);
        case Kind::duplicate_node_guid:
            return fmt::format("NodeGUID {:#x} already defined for LID {}", fault.guid.value,
                               fault.other ? holder.lid(other.port).value : 0);
        case Kind::duplicate_port_guid:
            return fmt::format("PortGUID {:#x} already defined for LID {}", fault.guid.value,
                               holder.lid(other.port).value);
        case Kind::port_guid_of_other_node: break;
    }
    return fmt::format("PortGUID {:#x} is an invalid duplicate of a NodeGUID", fault.guid.value);
}

void show_faults(Tool& tool, const Topology& topology, const std::vector<IdFault>& faults) {
    const auto place = [&](PortRef at) {
        return describe_place(topology.nodes[at.node], at.port == 0 ? std::nullopt : std::optional(at.port),
                              tool.names());
    };
    const auto record_at = [&](PortRef at) {
        const Node& node = topology.nodes[at.node];
        return Record{
            {"node_guid", node.guid()}, {"node_name", unless_empty(tool.names().name_of(node))}, {"port", at.port}};
    };

    Value::List records;
    for (const IdFault& fault : faults) {
        tool.print("{}\n", stock_line(fault, topology));
        const bool is_behind = fault.kind == Kind::duplicate_node_guid;
        // The stock line names at most one of the two, and whoever repairs this needs both.
        if (fault.other && !tool.json() && Tool::flush())
            tool.log.notice(fmt::format("the two are {} and {}{}", place(*fault.other),
                                        is_behind ? "the node behind " : "", place(fault.at)));
        records.emplace_back(Record{{"kind", name_of(fault.kind)},
                                    {"lid", unless_zero(fault.lid)},
                                    {"guid", unless_zero(fault.guid)},
                                    {is_behind ? "behind" : "at", record_at(fault.at)},
                                    {"other", fault.other ? Value(record_at(*fault.other)) : Value()}});
    }

    tool.add("faults", std::move(records));
    if (!faults.empty()) tool.status = 1;
}

void ibidsverify(Tool& tool) {
    Topology topology = whole_fabric(tool);
    const IdAudit audit = audit_ids(topology);
    tool.add("source", name_of(topology.source));
    tool.add("ports_checked", audit.ports_checked);
    show_faults(tool, topology, audit.faults);

    if (!audit.unchecked.empty()) {
        const PortRef first = audit.unchecked.front();
        const Node& node = topology.nodes[first.node];
        tool.report({Cause::not_found, fmt::format("the LID or the GUID of {} is unknown, such as {}",
                                                   counted(audit.unchecked.size(), "port"),
                                                   describe_place(node, first.port, tool.names()))},
                    node, first.port);
    }

    if (topology.source == Topology::Source::subnet_administrator)
        tool.report({Cause::unsupported, "the subnet administrator lists each GUID once, so a duplicate can be hidden",
                     "Run this on a port that can send subnet management packets"});

    // Duplicates were shown as faults. Keep the gap only for a duplicate switch: nothing behind it was seen.
    std::erase_if(topology.gaps, [&](const Gap& gap) {
        const auto twin = topology.find(gap.claimed);
        return gap.kind == Gap::Kind::duplicate_guid && twin && !topology.nodes[*twin].is_switch();
    });
    tool.report_gaps(topology);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibidsverify); }

#include "analysis/port_usage.hpp"
#include "analysis/saved_trace.hpp"
#include "cli/saved_tables.hpp"
#include "cli/sweep_options.hpp"
#include "cli/target.hpp"
#include "core/text.hpp"
#include "query/route/adaptive.hpp"
#include "query/route/forwarding.hpp"
#include "render/name_runs.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    return {"ibfindnodesusing", "SWITCH PORT",
            "Lists the hosts whose incoming traffic is routed over the cable at a switch port, in each direction.\n"
            "SWITCH is a GUID or a name.",
            stock_check, rediscover_option() + saved_tables_options() + name_map_option() + port_options()};
}

PortRef find_switch_port(Tool& tool, const Topology& topology, const std::string& word, const PortOperand& named_port) {
    const auto guid = parse_hex(word);
    std::optional<NodeIndex> index = guid ? topology.find(Guid{*guid}) : std::nullopt;
    if (!index) {
        const auto named = port_named(topology, word, tool.names());
        if (!named) {
            tool.report_gaps(topology);  // it may be behind one
            fail(guid && starts_with_any_case(word, "0x")
                     ? Error{Cause::not_found, "no switch has GUID " + to_string(Guid{*guid}), "ibswitches lists them"}
                     : named.error());
        }
        index = named->node;
    }

    const Node& node = topology.nodes[*index];
    const std::string place = describe_place(node, {}, tool.names());
    if (!node.is_switch())
        fail({Cause::bad_input, place + " is not a switch", "Name the switch at the other end of its cable"});

    const PortNumber port = named_port.on(node);
    if (port > node.port_count()) fail({Cause::bad_input, fmt::format("{} has no port {}", place, port)});
    return {*index, port};
}

// Prints the hosts that are reached by leaving through `from`. Their record is unknown if the table is.
Value show_hosts(Tool& tool, const FabricSnapshot& fabric, std::optional<PortRef> from) {
    const Topology& topology = fabric.topology;
    if (!from || !topology.nodes[from->node].is_switch()) {
        tool.write("\n");
        return Value::List();
    }

    const auto table = table_of(fabric.tables, from->node);
    if (!table) {
        tool.write("\n");
        const Node& node = topology.nodes[from->node];
        tool.report(table.error().in(describe_place(node, {}, tool.names())), node, {});
        return {};
    }

    std::vector<std::string> names;
    Value::List records;
    for (const RoutedPort& to : routed_through(**table, from->port, routed_ports(topology))) {
        const Node& node = topology.nodes[to.at.node];
        if (node.info.type() != NodeType::adapter) continue;
        const std::string name = tool.names().name_of(node);
        names.push_back(name.empty() ? to_string(node.guid()) : printable(name));
        records.emplace_back(Record{
            {"node_guid", node.guid()}, {"node_name", unless_empty(name)}, {"port", to.at.port}, {"lid", to.base}});
    }
    tool.print("{}{}\n", names.empty() ? "" : " ", join(name_runs(names), " "));
    return records;
}

void show_link(Tool& tool, const FabricSnapshot& fabric, PortRef at) {
    const Topology& topology = fabric.topology;
    const std::optional<PortRef> peer = topology.port(at).peer;
    const auto name_at = [&](PortRef end) { return tool.names().name_of(topology.nodes[end.node]); };
    const auto guid_at = [&](PortRef end) { return topology.nodes[end.node].guid(); };
    const auto record_at = [&](PortRef end) {
        return Record{{"node_guid", guid_at(end)}, {"node_name", unless_empty(name_at(end))}, {"port", end.port}};
    };

    const std::string near = fmt::format("{} {} (\"{}\" {})", to_string(guid_at(at)), at.port, printable(name_at(at)),
                                         topology.nodes[at.node].has_enhanced_port0() ? "enhanced" : "base");
    const std::string far =
        peer ? fmt::format("{} {} ({})", to_string(guid_at(*peer)), peer->port, printable(name_at(*peer))) : "  ()";

    tool.add("port", record_at(at));
    tool.add("peer", peer ? Value(record_at(*peer)) : Value());
    tool.print("{}  ==>>  {}\n", near, far);
    tool.add("outbound", show_hosts(tool, fabric, at));
    tool.print("\n{}  <<==  {}\n", near, far);
    tool.add("inbound", show_hosts(tool, fabric, peer));

    const bool adaptive = std::ranges::any_of(
        fabric.adaptive, [&](Guid guid) { return guid == guid_at(at) || (peer && guid == guid_at(*peer)); });
    tool.add("adaptive_routing", unless_zero(adaptive));
    static_cast<void>(Tool::flush());  // the notices belong below the lists
    if (adaptive) tool.log.notice("adaptive routing is on, so traffic to other hosts can take this cable too");
    if (!topology.port(at).is_linked())
        tool.log.notice(describe_place(topology.nodes[at.node], at.port, tool.names()) + " has no link");
    tool.report_gaps(topology);  // hosts that were not seen are missing from the lists
}

void ibfindnodesusing(Tool& tool) {
    const std::vector<std::string>& operands = tool.args.operands;
    if (operands.size() != 2) fail({Cause::usage, "a switch and one of its ports are needed"});
    tool.failure_status = 1;  // as the stock tool, for a switch that it does not find
    const PortOperand port(operands[1], 1);
    if (const FabricSnapshot* saved = fabric_with_tables(tool))
        return show_link(tool, *saved, find_switch_port(tool, saved->topology, operands[0], port));

    Session& session = smi_session(tool, "--load-cache with a bundle that was saved on another host");
    FabricSnapshot fabric;
    fabric.topology = whole_fabric(tool);
    const Topology& topology = fabric.topology;
    const PortRef at = find_switch_port(tool, topology, operands[0], port);
    std::vector<NodeIndex> switches{at.node};
    if (const auto peer = topology.port(at).peer;
        peer && peer->node != at.node && topology.nodes[peer->node].is_switch())
        switches.push_back(peer->node);
    fabric.tables.assign(topology.nodes.size(), UnicastTable());
    session.run(read_tables_of(session.engine(), topology, switches, fabric.tables));
    for (const NodeIndex index : session.run(adaptive_among(session.engine(), topology, switches)))
        fabric.adaptive.push_back(topology.nodes[index].guid());
    show_link(tool, fabric, at);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) {
    return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibfindnodesusing);
}

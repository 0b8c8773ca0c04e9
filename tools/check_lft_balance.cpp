#include "analysis/port_usage.hpp"
#include "analysis/saved_trace.hpp"
#include "cli/sweep_options.hpp"
#include "cli/target.hpp"
#include "core/text.hpp"
#include "formats/saved_routes.hpp"
#include "formats/saved_snapshot.hpp"
#include "query/route/forwarding.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{
        {Option::ours, "load-routes,l", "FILE", "read the forwarding tables from this output of dump_fts; needs -i"},
        {Option::ours, "load-cache,i", "FILE",
         "read the cabling from this saved fabric, such as an ibnetdiscover cache"},
        {Option::ours, "heuristics,e", "",
         "on a switch with more than 12 ports in use, accept idle ports, and two halves that are each balanced"},
        {Option::ours, "verbose,v", "", "also show the switches that are balanced"},
    };
    return {"check_lft_balance", "",
            "Shows the switches whose forwarding tables spread the destinations unevenly over their ports.\n"
            "Without -l and -i, it reads the live fabric.",
            stock_check, own + rediscover_option() + name_map_option() + port_options()};
}

void show_balance(Tool& tool, const Topology& topology, const UnicastTables& tables) {
    const Evenness wanted = tool.args.has("heuristics") ? Evenness::by_group : Evenness::every_port;
    const std::vector<RoutedPort> destinations = routed_ports(topology);

    Value::List records;
    std::vector<NodeIndex> without_routes;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        const auto table = table_of(tables, index);
        if (!node.is_switch() || !table) continue;

        const SwitchUsage usage = usage_of(topology, index, **table, destinations);
        if (usage.lids == 0) {
            without_routes.push_back(index);
            continue;
        }

        const bool balanced = is_balanced(usage, wanted);
        const std::string name = tool.names().name_of(node);
        if (!balanced || tool.args.has("verbose")) {
            tool.print("{}Switch Port Usage: {}, {}\n", balanced ? "" : "Unbalanced ", printable(name),
                       to_string(node.guid()));
            for (const PortUsage& each : usage.ports) tool.print("Port {:03}: {}\n", each.port, each.lids);
        }

        const auto port_record = [](const PortUsage& each) { return Record{{"port", each.port}, {"lids", each.lids}}; };
        records.emplace_back(Record{{"guid", node.guid()},
                                    {"name", unless_empty(name)},
                                    {"balanced", balanced},
                                    {"ports", Value::list_of(usage.ports, port_record)}});
    }
    tool.add("switches", std::move(records));

    // Silence means "balanced", so whatever could not be judged is reported.
    if (const auto missing = missing_tables(topology, tables)) tool.report(*missing);
    if (!without_routes.empty()) {
        const Node& first = topology.nodes[without_routes.front()];
        tool.report(
            {Cause::not_found,
             fmt::format("there is no route to any host in {}, such as {}",
                         counted(without_routes.size(), "forwarding table"), describe_place(first, {}, tool.names())),
             "Check that a subnet manager is running"},
            first, {});
    }
    if (std::ranges::none_of(topology.nodes, &Node::is_switch))
        tool.report({Cause::not_found, "the fabric has no switch, so there is no table to check"});
    tool.report_gaps(topology);
}

void check_lft_balance(Tool& tool) {
    if (!tool.args.operands.empty())
        fail({Cause::usage, quote(tool.args.operands[0]) + " is not expected: name the files with -l and -i"});
    if (const Saved* saved = tool.saved()) {
        const FabricSnapshot* fabric = saved->fabric().or_throw();
        if (fabric->tables.empty())
            fail({Cause::usage, *tool.args.value("load-cache") + " has no forwarding tables",
                  "Save them with 'dump_fts > FILE', and name that file with -l"});
        return show_balance(tool, fabric->topology, fabric->tables);
    }
    Session& session = smi_session(tool, "-l and -i with files that were saved on another host");
    const Topology topology = whole_fabric(tool);
    show_balance(tool, topology, session.run(read_unicast_tables(session.engine(), topology)));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) {
    return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::check_lft_balance);
}

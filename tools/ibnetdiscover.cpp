#include <ctime>

#include "cli/sweep_options.hpp"
#include "core/output_file.hpp"
#include "formats/saved_gaps.hpp"
#include "formats/saved_snapshot.hpp"
#include "formats/stock/topology_cache.hpp"
#include "formats/topology_json.hpp"
#include "render/topology_printer.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{
        {Option::stock, "full,f", "", "also show each port's speed, width and virtual lane capability as raw codes"},
        {Option::stock, "show,s", "", "before the topology, show the directed route to each node"},
        {Option::stock, "list,l", "", "list the nodes, one on a line, without their cables"},
        {Option::stock, "grouping,g", "", "group nodes by chassis"},
        {Option::stock, "Hca_list,H", "", "list only the adapters"},
        {Option::stock, "Switch_list,S", "", "list only the switches"},
        {Option::stock, "Router_list,R", "", "list only the routers"},
        {Option::stock, "ports,p", "", "list the ports, one on a line, each with the far end of its cable"},
        {Option::stock, "max_hops,m", "",
         "also show how many hops away the farthest node is, and how many packets were sent"},
        {Option::stock, "cache", "FILE", "also save the fabric in FILE, for a later --load-cache or --diff"},
        {Option::stock, "diff", "FILE", "show only what has changed since the fabric was saved in FILE"},
        {Option::stock, "diffcheck", "LIST",
         "with --diff, compare only these: a comma-separated list of sw, ca, router, port, lid and nodedesc"},
        {Option::ours, "dot", "", "print the fabric as a graph for Graphviz"},
    };

    return {"ibnetdiscover", "[OUTPUT-FILE]", "Discovers the subnet's nodes and cables.", stock_sweep,
            own + sweep_options()};
}

std::vector<NodeType> listed_types(const CommandLine& args) {
    const std::string flag = args.last_of({"list", "Hca_list", "Switch_list", "Router_list"});
    if (flag.empty() || args.has("ports")) return {};
    if (flag == "list") return {NodeType::adapter, NodeType::switch_node, NodeType::router};
    if (flag == "Hca_list") return {NodeType::adapter};
    return {flag == "Switch_list" ? NodeType::switch_node : NodeType::router};
}

void add_nodes(Tool& tool, const Topology& topology, const std::vector<NodeType>& types) {
    const std::vector<unsigned> chassis = chassis_numbers(topology);
    Value::List nodes;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        if (!types.empty() && std::ranges::count(types, topology.nodes[index].info.type()) == 0) continue;
        nodes.emplace_back(saved_record_of(topology, index, tool.names()) +
                           Record{{"chassis", unless_zero(chassis[index])}});
    }
    tool.add("origin", origin_value(topology));
    tool.add("nodes", std::move(nodes));
    tool.add("gaps", gaps_value(topology));
    tool.add("lost_links", lost_links_value(topology));
}

void print_diff(Tool& tool, const Topology& before, const Topology& after, const std::vector<std::string>& words) {
    const TopologyPrinter::Style style{.full = tool.args.has("full")};
    const TopologyPrinter old_text(before, tool.names(), style);
    const TopologyPrinter new_text(after, tool.names(), style);
    const std::vector<NodeChange> changes = compare(before, after, checks_of(words));

    Value::List records;
    for (const auto& [word, type] :
         {std::pair{"sw", NodeType::switch_node}, {"ca", NodeType::adapter}, {"router", NodeType::router}}) {
        for (const NodeChange& change : changes) {
            const Node& node = change.before ? before.nodes[*change.before] : after.nodes[*change.after];
            if (node.info.type() != type || std::ranges::count(words, word) == 0) continue;
            if (tool.json()) records.emplace_back(record_of(change, before, after, tool.names()));

            if (!change.before || !change.after) {
                tool.write(change.before ? old_text.record(*change.before, "< ")
                                         : new_text.record(*change.after, "> "));
                continue;
            }

            tool.write(old_text.identity_lines(*change.before));
            tool.write(change.itself
                           ? old_text.node_line(*change.before, "< ") + new_text.node_line(*change.after, "> ")
                           : old_text.node_line(*change.before));
            for (const PortNumber port : change.ports) {
                tool.write(old_text.cable_line({*change.before, port}, "< ") +
                           new_text.cable_line({*change.after, port}, "> "));
            }
        }
    }
    tool.add("changes", std::move(records));
}

void print_heading(Tool& tool, const Topology& topology, std::uint64_t mads) {
    const std::time_t now = std::time(nullptr);
    std::array<char, 32> date{};
    tool.print("#\n# Topology file: generated on {}#\n", ctime_r(&now, date.data()));
    if (tool.args.has("max_hops"))
        tool.print("# Reported max hops discovered: {}\n# Total MADs used: {}\n", longest_probe(topology), mads);
    if (!topology.origin) return;
    const Node& node = topology.nodes[topology.origin->node];
    tool.print("# Initiated from node {:016x} port {:016x}\n", node.guid().value,
               node.port_guid(topology.origin->port).value);
}

void print_lists(Tool& tool, const Topology& topology, const TopologyPrinter& printer,
                 const std::vector<NodeType>& types) {
    for (const NodeType type : types) {
        for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
            if (topology.nodes[index].info.type() == type) tool.write(printer.list_line(index));
        }
    }
}

void ibnetdiscover(Tool& tool) {
    const CommandLine& args = tool.args;
    if (tool.json() && args.has("dot")) fail({Cause::usage, "--json and --dot cannot share the output"});
    const auto words = diff_words(args, "sw,ca,router,port", "sw,ca,router,port,lid,nodedesc");
    const NameMap& names = tool.names();
    std::optional<Topology> before;
    if (const auto path = args.value("diff")) before = load_saved_topology(*path).or_throw();

    const Topology topology = whole_fabric(tool);
    const bool live = topology.source != Topology::Source::file;
    const std::uint64_t mads = live ? tool.session(Purpose::subnet).engine().statistics().sent : 0;

    const TopologyPrinter printer(topology, names, {.grouped = args.has("grouping"), .full = args.has("full")});
    const TextSink out = [&](std::string_view text) { tool.write(text); };
    if (args.has("show") && live) printer.print_walk(out);
    // Only now, so that a failed sweep leaves the old file as it was.
    if (!args.operands.empty()) tool.redirect(args.operands[0]);

    const std::vector<NodeType> types = listed_types(args);
    tool.add("source", name_of(topology.source));
    if (args.has("max_hops")) tool.add("max_hops", longest_probe(topology));
    if (args.has("max_hops")) tool.add("mads_sent", mads);

    if (before && types.empty() && !args.has("ports") && !args.has("dot")) {
        print_diff(tool, *before, topology, words);
    } else if (tool.json()) {
        add_nodes(tool, topology, types);
    } else if (args.has("dot")) {
        printer.print_dot(out);
    } else if (args.has("ports")) {
        printer.print_ports(out);
    } else if (types.empty()) {
        print_heading(tool, topology, mads);
        printer.print_records(out);
    }
    if (!args.has("dot")) print_lists(tool, topology, printer, types);

    tool.report_gaps(topology);
    tool.finish_output();
    if (const auto path = args.value("cache")) {
        replace_file(*path, to_topology_cache(topology)).or_throw();
    }
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibnetdiscover); }

#include <fmt/ranges.h>

#include "core/host_list.hpp"
#include "core/text.hpp"
#include "ibtopo/commands.hpp"
#include "ibtopo/scheduled_hosts.hpp"

namespace diag::cli::ibtopo {
namespace {

void print_tree(Tool& tool, const ScheduledHosts& scheduled, bool as_yaml) {
    const Topology& topology = scheduled.topology;
    if (as_yaml) tool.write("  tree:\n    switches:\n");

    Value::List records;
    for (const SlurmSwitch& each : scheduled.tree) {
        std::vector<std::string> members;
        for (const NodeIndex member : each.members) members.push_back(tool.names().name_of(topology.nodes[member]));
        // A backslash would join the next line to the comment.
        std::string comment = printable(join(members, ", "));
        std::ranges::replace(comment, '\\', '/');
        if (members.size() > 1) tool.print("{}# {} stands for {}\n", as_yaml ? "      " : "", each.name, comment);

        const bool is_leaf = !each.hosts.empty();
        const std::string below = to_host_list(is_leaf ? each.hosts : each.switches);
        if (as_yaml) {
            tool.print("      - switch: {}\n        {}: {}\n", in_quotes(each.name), is_leaf ? "nodes" : "children",
                       in_quotes(below));
        } else {
            tool.print("SwitchName={} {}={}\n", each.name, is_leaf ? "Nodes" : "Switches", below);
        }

        records.emplace_back(Record{
            {"name", each.name},
            {"guids", Value::list_of(each.members, [&](NodeIndex member) { return topology.nodes[member].guid(); })},
            {"hosts", Value::list_of(each.hosts)},
            {"switches", Value::list_of(each.switches)}});
    }
    tool.add("switches", std::move(records));
}

void print_blocks(Tool& tool, const Levels& levels, bool as_yaml) {
    const std::vector<std::size_t> sizes = block_sizes(levels);
    if (as_yaml) tool.print("  block:\n    block_sizes: [{}]\n    blocks:\n", fmt::join(sizes, ", "));

    std::size_t largest = 0;
    for (const HostGroup& block : levels[0]) {
        largest = std::max(largest, block.hosts.size());
        if (as_yaml) {
            tool.print("      - block: {}\n        nodes: {}\n", in_quotes(block.name),
                       in_quotes(to_host_list(block.hosts)));
        } else {
            tool.print("BlockName={} Nodes={}\n", block.name, to_host_list(block.hosts));
        }
    }
    if (!as_yaml) tool.print("BlockSizes={}\n", fmt::join(sizes, ","));

    if (2 * sizes[0] <= largest)
        tool.log.notice(
            fmt::format("the blocks have from {} to {} hosts, and Slurm plans by the smallest; --hosts can "
                        "leave out those that run no jobs",
                        sizes[0], largest));
    tool.add("block_sizes", Value::list_of(sizes));
    tool.add("blocks", Value::list_of(levels[0], [](const HostGroup& block) {
                 return Record{{"name", block.name}, {"hosts", Value::list_of(block.hosts)}};
             }));
}

}  // namespace

void slurm(Tool& tool, const Topology& topology, const Hosts& hosts) {
    const ScheduledHosts scheduled = scheduled_hosts(tool, topology, hosts);
    const bool as_yaml = tool.args.has("yaml");
    const bool as_blocks = tool.args.has("blocks");

    std::size_t adapters = 0;
    for (const Node& node : topology.nodes) adapters += node.is_host_adapter() ? 1U : 0U;
    tool.print(
        "# topology.{} for Slurm's topology/{}, from ibtopo.\n# Of {}, {} belong to {} and {} are unidentified.\n",
        as_yaml ? "yaml" : "conf", as_blocks ? "block" : "tree", counted(adapters, "adapter"),
        adapters - hosts.unidentified.size(), counted(hosts.all.size(), "host"), hosts.unidentified.size());

    if (scheduled.tree.empty()) {
        tool.add("switches", Value::List());
    } else {
        if (as_yaml) tool.write("- topology: fabric\n  cluster_default: true\n");
        as_blocks ? print_blocks(tool, levels_of(scheduled.tree, scheduled.topology), as_yaml)
                  : print_tree(tool, scheduled, as_yaml);
    }

    tool.add("adapters", adapters);
    print_remarks(tool, scheduled, topology, hosts);
}

}  // namespace diag::cli::ibtopo

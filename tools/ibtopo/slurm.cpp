#include "analysis/host_layout.hpp"
#include "cli/host_options.hpp"
#include "core/host_list.hpp"
#include "core/text.hpp"
#include "ibtopo/commands.hpp"

namespace diag::cli::ibtopo {

void slurm(Tool& tool, const Topology& topology, const Hosts& hosts) {
    const std::vector<SlurmSwitch> tree = slurm_tree(topology, hosts, tool.names());
    std::size_t adapters = 0;
    for (const Node& node : topology.nodes) adapters += node.is_host_adapter() ? 1U : 0U;
    tool.print(
        "# topology.conf for Slurm's topology/tree, from ibtopo.\n# Of {}, {} belong to {} and {} are unidentified.\n",
        counted(adapters, "adapter"), adapters - hosts.unidentified.size(), counted(hosts.all.size(), "host"),
        hosts.unidentified.size());

    Value::List records;
    for (const SlurmSwitch& each : tree) {
        std::vector<std::string> members;
        for (const NodeIndex member : each.members) members.push_back(tool.names().name_of(topology.nodes[member]));
        // A backslash would join the next line to the comment.
        std::string comment = printable(join(members, ", "));
        std::ranges::replace(comment, '\\', '/');
        if (members.size() > 1) tool.print("# {} stands for {}\n", each.name, comment);
        tool.print("SwitchName={} {}={}\n", each.name, each.hosts.empty() ? "Switches" : "Nodes",
                   to_host_list(each.hosts.empty() ? each.switches : each.hosts));

        records.emplace_back(Record{
            {"name", each.name},
            {"guids", Value::list_of(each.members, [&](NodeIndex member) { return topology.nodes[member].guid(); })},
            {"hosts", Value::list_of(each.hosts)},
            {"switches", Value::list_of(each.switches)}});
    }

    tool.add("switches", std::move(records));
    tool.add("adapters", adapters);
    list_unidentified(tool, topology, hosts.unidentified, "# ");
    if (tree.empty())
        tool.report(
            {Cause::not_found, "no named host is cabled to a switch", "Name the adapters with --node-name-map"});
}

}  // namespace diag::cli::ibtopo

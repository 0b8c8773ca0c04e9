#include "analysis/host_layout.hpp"
#include "cli/host_options.hpp"
#include "cli/sweep_options.hpp"
#include "cli/target.hpp"
#include "core/host_list.hpp"
#include "core/near_miss.hpp"
#include "core/text.hpp"
#include "render/csv.hpp"
#include "render/finding_records.hpp"
#include "render/table.hpp"
#include "render/work_list.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    return {"ibtopo", "slurm | plan | drain SWITCH... | where HOSTS...",
            "Answers questions about the cabling. The commands are:\n"
            "  slurm  print a topology.conf for Slurm\n"
            "  plan   print the present cabling as a plan for 'ibdoctor --expect'\n"
            "  drain  list the hosts that depend on these switches\n"
            "  where  show the switch ports that these hosts are cabled to",
            new_tool, host_options() + sweep_options()};
}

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

// By GUID, LID or name. A shell pattern may match several, and a chassis's name stands for all its ASICs.
std::vector<NodeIndex> switches_named(const Topology& topology, const std::string& word, const NameMap& names) {
    std::vector<NodeIndex> found;
    const auto number = parse_guid(word);
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        const bool by_number = number && (node.guid() == number || node.lid(0).value == number->value);
        const bool by_pattern =
            word.find_first_of("*?[") != std::string::npos && name_matches(word, names.name_of(node));

        if (node.is_switch() && (by_number || by_pattern)) found.push_back(index);
    }
    if (found.empty()) {
        for (const PortRef at : ports_named(topology, word, names).or_throw()) found.push_back(at.node);
    }
    if (!topology.nodes[found[0]].is_switch()) fail({Cause::bad_input, quote(word) + " is not a switch"});
    return found;
}

void drain(Tool& tool, const Topology& topology, const Hosts& hosts) {
    std::vector<NodeIndex> down;
    for (const std::string& word : tool.args.operands)
        std::ranges::copy(switches_named(topology, word, tool.names()), std::back_inserter(down));
    const DrainEffect effect = drain_effect(topology, hosts, down);
    const auto end = [&](NodeIndex node) { return end_of(topology, node, tool.names()); };

    tool.print("cut off: {}\nlose a rail: {}\n", to_host_list(effect.cut_off), to_host_list(effect.lose_a_rail));
    for (const NodeIndex node : effect.switches)
        tool.print("also cut off: switch {}\n", printable(to_string(end(node))));

    tool.add("switches", Value::list_of(down, [&](NodeIndex node) { return record_of(end(node)); }));
    tool.add("cut_off", Value::list_of(effect.cut_off));
    tool.add("cut_off_list", to_host_list(effect.cut_off));
    tool.add("lose_a_rail", Value::list_of(effect.lose_a_rail));
    tool.add("lose_a_rail_list", to_host_list(effect.lose_a_rail));
    tool.add("switches_cut_off", Value::list_of(effect.switches, [&](NodeIndex node) { return record_of(end(node)); }));
    tool.add("unidentified_cut_off",
             Value::list_of(effect.unidentified, [&](NodeIndex node) { return topology.nodes[node].guid(); }));

    if (!effect.unidentified.empty())
        tool.print("also cut off: {} of unknown hosts\n", counted(effect.unidentified.size(), "adapter"));
    // An unidentified adapter that stays connected could be the other rail of a host that seems cut off.
    list_unidentified(tool, topology, effect.cut_off.empty() ? effect.unidentified : hosts.unidentified);
}

void where(Tool& tool, const Topology& topology, const Hosts& hosts) {
    Table table({"HOST", "ADAPTER", ">PORT", "PORT GUID", "SWITCH", ">PORT", "RATE"});
    Value::List records;
    std::vector<std::string> missing;
    for (const std::string& name : host_names(tool.args.operands)) {
        const Host* host = hosts.find(name);
        if (host == nullptr) {
            missing.push_back(name);
            continue;
        }

        for (const PortRef at : host->ports) {
            const Place ends = cable_at(topology, at, tool.names());
            const LinkRate rate = topology.port(at).rate;
            table.add({host->name, ends[0].name, std::to_string(at.port), to_string(ends[0].guid), ends[1].name,
                       port_text(ends[1].panel, *ends[1].port), rate.known() ? to_string(rate) : ""});
            records.emplace_back(
                Record{{"host", host->name}, {"adapter", record_of(ends[0])}, {"switch", record_of(ends[1])}} +
                diag::record_of(rate));
        }
    }

    if (!table.empty()) tool.write(table.text());
    tool.add("ports", std::move(records));
    list_unidentified(tool, topology, hosts.unidentified);
    if (!missing.empty())
        tool.report({Cause::not_found,
                     "not on the fabric: " + to_host_list(missing) + did_you_mean(missing[0], hosts.names())});
}

void plan(Tool& tool, const Topology& topology, const Hosts& hosts) {
    const std::vector<Record> rows = plan_rows(topology, tool.names(), hosts);
    tool.write(to_csv(rows, plan_columns()));
    tool.add("cables", Value::list_of(rows, [](const Record& row) {
                 return Record{{"from_device", row[0].value},
                               {"from_port", row[1].value},
                               {"to_device", row[2].value},
                               {"to_port", row[3].value},
                               {"rate", row[4].value}};
             }));
}

void ibtopo(Tool& tool) {
    std::vector<std::string>& operands = tool.args.operands;
    const std::map<std::string, void (*)(Tool&, const Topology&, const Hosts&)> commands{
        {"slurm", slurm}, {"plan", plan}, {"drain", drain}, {"where", where}};
    const auto command = commands.find(operands.empty() ? "" : operands[0]);
    if (command == commands.end() || (operands.size() == 1) != (command->first == "slurm" || command->first == "plan"))
        fail({Cause::usage, "it takes one of: " + spec().operands});
    operands.erase(operands.begin());
    const Topology topology = whole_fabric(tool);
    command->second(tool, topology, hosts_in(tool, topology));
    tool.report_gaps(topology);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibtopo); }

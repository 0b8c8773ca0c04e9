#include "cli/cable_options.hpp"
#include "cli/host_options.hpp"
#include "cli/sweep_options.hpp"
#include "core/text.hpp"
#include "ibtopo/commands.hpp"
#include "ibtopo/scheduled_hosts.hpp"

namespace diag::cli::ibtopo {
namespace {

struct Command {
    std::string_view name, operands, help;
    void (*run)(Tool&, const Topology&, const Hosts&);
    std::string_view options{};  // that only it takes
};

constexpr auto commands = std::to_array<Command>({
    {"summary", "", "show the tiers, rails and rates, and how far each tier is oversubscribed", summary},
    {"inventory", "", "list every switch and adapter with its model, firmware and serial number", inventory,
     "csv vendor-key vendor-key-file skip-sl"},
    {"partitions", "", "list the full and the limited members of each partition", partitions},
    {"where", " HOSTS...", "show the switch ports that these hosts are cabled to", where},
    {"drain", " SWITCH [PORT]...", "say what it costs if these switches, or the cables at these ports, go down", drain},
    {"plan", "", "print the present cabling as a plan for 'ibdoctor --expect'", plan},
    {"slurm", "", "print a topology.conf or a topology.yaml for Slurm", slurm, "yaml blocks hosts expect db since"},
    {"kubernetes", "", "print the nodes' labels, or the objects for Kueue, KAI or Volcano", kubernetes,
     "for label-keys domain hosts expect db since"},
});

ToolSpec spec() {
    std::string summary = "Answers questions about the cabling. The commands are:";
    for (const Command& each : commands)
        summary += fmt::format("\n  {:23} {}", fmt::format("{}{}", each.name, each.operands), wrapped(each.help, 26));

    const Options own{
        {Option::ours, "csv", "", "with inventory, print CSV"},
        {Option::ours, "yaml", "", "with slurm, print a topology.yaml, for Slurm 25.05 and later"},
        {Option::ours, "blocks", "", "with slurm, describe blocks instead of a tree"},
        {Option::ours, "for", "kubectl|kueue|kai|volcano",
         "with kubernetes, print what this program takes (default: kubectl)"},
        {Option::ours, "label-keys", "LIST",
         "with kubernetes, the labels' keys from the leaves up, or one key with {} for the tier (default: "
         "fabric-diags/tier-{})"},
        {Option::ours, "domain", "NAME", "with kubernetes, add this domain to the hosts' names, if the nodes have it"}};
    return {"ibtopo", "COMMAND [OPERAND...]", summary, new_tool,
            own + scheduler_options() + vendor_key_options() + skip_sl_option() + host_options() + sweep_options()};
}

std::string forms_of_commands() {
    std::vector<std::string> forms;
    for (const Command& each : commands) forms.push_back(fmt::format("{}{}", each.name, each.operands));
    return join(forms, " | ");
}

void check_usage(const CommandLine& args, const Command& command) {
    for (const Command& other : commands) refuse_idle_options(args, other.options, command.options, command.name);
    if (args.has("csv") && args.has("json")) fail({Cause::usage, "--json and --csv cannot share standard output"});
}

void run(Tool& tool) {
    std::vector<std::string>& operands = tool.args.operands;
    const auto* command = std::ranges::find(commands, operands.empty() ? "" : operands[0], &Command::name);
    if (command == commands.end() || (operands.size() == 1) != command->operands.empty())
        fail({Cause::usage, "it takes one of: " + forms_of_commands()});
    operands.erase(operands.begin());
    check_usage(tool.args, *command);

    const Topology topology = whole_fabric(tool);
    command->run(tool, topology, hosts_in(tool, topology));
    tool.report_gaps(topology);
}

}  // namespace
}  // namespace diag::cli::ibtopo

int main(int argc, char** argv) {
    return diag::cli::run_tool(argc, argv, diag::cli::ibtopo::spec(), diag::cli::ibtopo::run);
}

#include "cli/cable_options.hpp"
#include "cli/host_options.hpp"
#include "cli/ledger_option.hpp"
#include "cli/options_file.hpp"
#include "core/text.hpp"
#include "ibisolate/commands.hpp"

namespace diag::cli::ibisolate {
namespace {

constexpr const char* default_options_path = "/etc/fabric-diags/ibisolate.conf";

struct Command {
    std::string_view name;
    void (*run)(Tool&);
    bool takes_a_link;
    std::string_view options;  // among those that not every command takes
};

// The first needs no name.
constexpr auto commands = std::to_array<Command>({
    {"isolate", isolate, true, "apply reason ticket max-share max-links db since"},
    {"restore", restore, true, "apply reason ticket wait watch db since skip-sl"},
    {"forget", forget, true, "apply reason ticket"},
    {"list", list, false, "all"},
    {"propose", propose, false, "max-share max-links db since window cables vendor-key vendor-key-file skip-sl"},
});

Options site_options() {
    return {
        {Option::ours, "max-share", "PERCENT",
         "let at most this share of a switch's uplinks be isolated (default: 25)"},
        {Option::ours, "max-links", "N", "let at most N links be isolated (default: 10)"},
        {Option::ours, "wait", "TIME", "with restore, wait this long for the link to become active (default: 1m)"},
        {Option::ours, "watch", "TIME", "with restore, then watch its rate and errors for this long (default: 1m)"}};
}

ToolSpec spec() {
    const Options own{
        {Option::ours, "apply", "", "make the change; without this, it is only shown"},
        {Option::ours, "reason", "TEXT", "record why; isolating a link needs it"},
        {Option::ours, "ticket", "TEXT", "record this ticket"},
        {Option::ours, "all", "", "with list, also show the links that are back"},
        {Option::ours, "db", "FILE", "use this ibcollect history instead of the default one; may be repeated"},
        {Option::ours, "since", "TIME", "look this far back in the history (default: 24h)"},
        {Option::ours, "window", "TIME", "with propose, watch the counters for this long (default: 1s)"},
        {Option::ours, "cables", "", "with propose, also read the cables' bit error rates"},
        {Option::ours, "options", "FILE",
         fmt::format("read the limits and times from FILE, not {}", default_options_path)},
    };
    return {"ibisolate", "[isolate|restore|forget] LINK | list | propose",
            "Takes a bad link out of service, and brings it back. It changes nothing without --apply.\n"
            "The commands are:\n"
            "  isolate  disable the link, if that cuts nothing off (the default)\n"
            "  restore  enable it again, and test it\n"
            "  forget   end its entry in the ledger, and leave the port as it is\n"
            "  list     show the links that are out of service\n"
            "  propose  show the links that today's findings would justify isolating\n"
            "LINK is a switch and a port, the ID of a finding of ibdoctor, or an ID that list shows.",
            new_tool,
            own + site_options() + ledger_option() + vendor_key_options() + host_options() + skip_sl_option() +
                port_options()};
}

void check_usage(const CommandLine& args, const Command& command) {
    if (command.takes_a_link ? args.operands.empty() || args.operands.size() > 2 : !args.operands.empty())
        fail({Cause::usage, command.takes_a_link ? "it needs a switch and a port, or an ID"
                                                 : fmt::format("{} takes no operand", command.name)});

    for (const Command& other : commands) refuse_idle_options(args, other.options, command.options, command.name);

    if (command.run == isolate && args.has("apply") && trim(args.value("reason").value_or("")).empty())
        fail({Cause::usage, "--apply needs --reason, for whoever finds this link disabled"});
    for (const char* option : {"reason", "ticket"}) {
        constexpr std::size_t longest = 1000;
        if (args.count(option) > 1 || args.value(option).value_or("").size() > longest)
            fail({Cause::usage, fmt::format("--{} takes one text of up to {} bytes", option, longest)});
    }
}

void run(Tool& tool) {
    std::vector<std::string>& operands = tool.args.operands;
    const auto* command = std::ranges::find(commands, operands.empty() ? "" : operands[0], &Command::name);
    if (command == commands.end()) {
        command = commands.begin();
    } else {
        operands.erase(operands.begin());
    }
    check_usage(tool.args, *command);

    const auto given = read_options_file(tool, default_options_path, site_options() + production_options());
    for (auto next = given.rbegin(); next != given.rend(); ++next) tool.args.add_default(next->first, next->second);
    command->run(tool);
}

}  // namespace
}  // namespace diag::cli::ibisolate

int main(int argc, char** argv) {
    return diag::cli::run_tool(argc, argv, diag::cli::ibisolate::spec(), diag::cli::ibisolate::run);
}

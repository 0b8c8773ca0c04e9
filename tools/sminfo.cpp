#include "cli/target.hpp"
#include "mad/smp.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{
        {Option::stock, "state,s", "0-3",
         "with a MODIFIER, claim this state as the sender: 0 not active, 1 discovering, 2 standby, 3 master"},
        {Option::stock, "priority,p", "0-15", "with a MODIFIER, claim this priority as the sender"},
        {Option::stock, "activity,a", "N", "with a MODIFIER, claim this activity count as the sender"}};
    return {"sminfo", "[DESTINATION [MODIFIER]]",
            "Shows a subnet manager's state. Without a destination, it asks the local port's manager.\n"
            "A MODIFIER sends it a command: 1 hand over, 2 acknowledge, 3 disable, 4 stand by, 5 discover.",
            stock_program, own + target_options() + port_options()};
}

void sminfo(Tool& tool) {
    const CommandLine& args = tool.args;
    SMInfo ours;
    ours.write(SMInfo::state_field, args.number("state", 0, 3).value_or(2));
    ours.write(SMInfo::priority_field, args.number("priority", 0, 15).value_or(0));
    ours.write(SMInfo::activity_field, args.number("activity", 0, UINT32_MAX).value_or(0));

    const auto destination = take_destination(tool);
    const auto modifier = static_cast<std::uint32_t>(
        args.operands.empty() ? 0 : number_in(args.operands[0], 0, UINT32_MAX, "the modifier"));
    if (modifier == 0 && !args.last_of({"state", "priority", "activity"}).empty())
        tool.log.notice("without a modifier, nothing is set");

    Session& session = smi_session(tool, "saquery SMInfoRecord");
    const Address address =
        smp_address_of(tool, destination ? *destination : Destination(session.sa_address().or_throw().lid));
    const SMInfo info = session
                            .run(modifier == 0 ? smp_get<SMInfo>(session.engine(), address)
                                               : smp_set(session.engine(), address, modifier, ours))
                            .or_throw();

    constexpr std::array<std::pair<const char*, const char*>, 5> states{{{"SMINFO_NOTACT", "not_active"},
                                                                         {"SMINFO_DISCOVER", "discovering"},
                                                                         {"SMINFO_STANDBY", "standby"},
                                                                         {"SMINFO_MASTER", "master"},
                                                                         {"???", ""}}};
    const std::uint64_t state = info.read(SMInfo::state_field);
    const auto& [title, name] = states.at(std::min<std::size_t>(state, 4));
    tool.print("sminfo: sm lid {} sm guid 0x{:x}, activity count {} priority {} state {} {}\n", address.lid.value,
               info.guid().value, info.read(SMInfo::activity_field), info.read(SMInfo::priority_field), state, title);

    tool.add("address", record_of(address));
    tool.add("guid", info.guid());
    tool.add("activity_count", info.read(SMInfo::activity_field));
    tool.add("priority", info.read(SMInfo::priority_field));
    tool.add("state", unless_empty(name));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::sminfo); }

#include "cli/target.hpp"
#include "core/text.hpp"
#include "query/route/trace.hpp"
#include "smpquery/smp_pages.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    std::string summary =
        "Reads a subnet management attribute from a node. The operations, with their short names, are:";
    for (const SmpOperation& each : smp_operations()) summary += fmt::format("\n  {} ({})", each.name, each.alias);
    const Options own{{Option::stock, "combined,c", "",
                       "take the destination as two operands: a LID, and a directed route that starts there"},
                      {Option::stock, "extended,x", "",
                       "with PortInfo, ask the port to report its extended speeds (FDR and faster)"}};
    return {"smpquery", "OPERATION DESTINATION [PORT]", summary, stock_program,
            own + show_keys_option() + name_map_option() + target_options() + sm_port_option() + port_options()};
}

void smpquery(Tool& tool) {
    const std::vector<std::string>& operands = tool.args.operands;
    if (operands.empty()) fail({Cause::usage, "the operation is missing"});
    const Destination destination = take_required_destination(tool, 1);
    const auto operation = std::ranges::find_if(smp_operations(), [&](const SmpOperation& each) {
        return equals_any_case(operands[0], each.name) || equals_any_case(operands[0], each.alias);
    });
    if (operation == smp_operations().end())
        fail({Cause::bad_input, quote(operands[0]) + " is no operation", "smpquery --help lists them"});
    const bool combined = tool.args.has("combined");
    if (combined && operands.size() < 2) fail({Cause::usage, "-c needs a LID and a directed route"});
    const std::size_t port_at = combined ? 2 : 1;
    const PortOperand port(operands.size() > port_at ? operands[port_at] : "0");

    Session& session = smi_session(tool, "saquery, which has the subnet manager's copy of most attributes");
    const Address start = smp_address_of(tool, destination);
    SmpQuery query{
        session.engine(),         start, stock_text(start), 0, tool.names(), ShowKeys{tool.args.has("show_keys")},
        tool.args.has("extended")};
    if (combined) {
        const DirectedRoute rest = DirectedRoute::parse(operands[1]).or_throw();
        query.address = {.route = session.run(route_onward(session.engine(), start, rest)).or_throw()};
        query.place = stock_text(start.lid, rest, session.port());
    }
    query.port = port.at(tool, query.address);
    Page page = operation->read(query);
    tool.write(page.text);
    tool.add("address", record_of(query.address));
    tool.add("attribute", operation->name);
    tool.add("fields", std::move(page.record));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::smpquery); }

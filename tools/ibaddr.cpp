#include "cli/target.hpp"
#include "core/text.hpp"
#include "host/gid_table.hpp"
#include "query/discover/resolve.hpp"
#include "render/records.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{
        {Option::stock, "gid_show,g", "", "show the GID"},
        {Option::stock, "lid_show,l", "", "show the range of LIDs, in hex"},
        {Option::stock, "Lid_show,L", "", "show the range of LIDs, in decimal"},

        {Option::ours, "gids", "", "list every GID of the local ports"},
    };
    return {"ibaddr", "[LID|ROUTE|GUID]",
            "Shows a port's GID and LIDs. Without a destination, or with LID 0, it shows the local port.",
            stock_program, own + target_options("DG") + sm_port_option() + port_options()};
}

void list_gids(Tool& tool) {
    if (!tool.args.operands.empty() && tool.args.operands.front() != "0") {
        fail({Cause::usage, "--gids lists local ports; choose one with -C and -P"});
    }

    const PortSelector selector = tool.port_selector();
    const Inventory inventory = read_inventory(tool.sysfs(), selector.device).or_throw();
    const std::vector<LocalPort> ports = ports_matching(inventory, selector).or_throw();

    Table table({"DEVICE", ">PORT", ">INDEX", "GID", "TYPE", "IP ADDRESS", "NETDEV"});
    Value::List records;
    for (const LocalPort& port : ports) {
        const auto entries = read_gid_table(tool.sysfs(), port);
        if (!entries) {
            tool.report(entries.error());
            continue;
        }
        for (const GidEntry& entry : *entries) {
            const std::string ip = port.technology == Technology::roce ? ip_address_of(entry.gid) : "";
            const std::string version = entry.roce_version ? fmt::format(" v{}", *entry.roce_version) : "";
            table.add({port.device, std::to_string(port.number), std::to_string(entry.index), to_string(entry.gid),
                       port.technology == Technology::other ? "" : std::string(title_of(port.technology)) + version, ip,
                       entry.netdev.value_or("")});
            records.emplace_back(Record{{"device", port.device},
                                        {"port", port.number},
                                        {"index", entry.index},
                                        {"gid", entry.gid},
                                        {"roce_version", entry.roce_version},
                                        {"ip_address", unless_empty(ip)},
                                        {"netdev", entry.netdev}});
        }
    }

    tool.write(table.text());
    tool.add("gids", std::move(records));
    for (const Error& error : inventory.errors) tool.report(error);
}

Destination destination_of(Tool& tool) {
    std::vector<std::string>& operands = tool.args.operands;
    if (operands.empty() || tool.args.has("node") || notation_of(tool.args) != Notation::lid ||
        parse_number(operands[0]) != 0)
        return take_destination(tool).value_or(ThisPort{});
    operands.erase(operands.begin());
    return ThisPort{};
}

void ibaddr(Tool& tool) {
    const CommandLine& args = tool.args;
    if (args.has("gids")) return list_gids(tool);
    const Destination destination = destination_of(tool);
    Session& session = tool.session(std::holds_alternative<ThisPort>(destination) ? Purpose::local : Purpose::subnet);
    const PortAddresses found = session.run(find_addresses(session, tool.sysfs(), destination)).or_throw();
    if (!args.operands.empty()) {
        const auto port = number_in(args.operands[0], 0, max_port_number, "the port");
        if (port != 0 && port != found.port)
            fail({Cause::not_found, fmt::format("that address belongs to port {}, not {}", found.port, port)});
    }

    const bool asks_lid = args.has("lid_show") || args.has("Lid_show");
    const bool shows_gid = args.has("gid_show") || !asks_lid;
    const std::string label = session.port().label();
    if (shows_gid && !found.gid)
        fail({Cause::not_found, label + " has no GID", "On RoCE, bring its network device up"});
    if (asks_lid && !found.lid)
        fail({Cause::unsupported, label + " has no LID: only InfiniBand ports do", "-g shows its GID"});

    const unsigned first = found.lid.value_or(Lid{}).value;
    const unsigned last = first + (1U << found.lmc) - 1;
    if (shows_gid) tool.print("GID {} ", to_string(*found.gid));
    if (args.has("Lid_show")) {
        tool.print("LID start {} end {}", first, last);
    } else if (found.lid && (asks_lid || !args.has("gid_show"))) {
        tool.print("LID start 0x{:x} end 0x{:x}", first, last);
    }
    tool.write("\n");
    tool.add("local_port", local_port_value(session.port()));
    tool.add("gid", found.gid);
    if (is_local(destination, session.port()) ? session.port().usable_lid().has_value() : found.lid->is_unicast()) {
        tool.add("lid", first);
        tool.add("last_lid", last);
    }
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibaddr); }

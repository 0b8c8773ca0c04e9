#include "analysis/saved_trace.hpp"
#include "cli/saved_tables.hpp"
#include "cli/table_dump.hpp"
#include "cli/target.hpp"
#include "mad/smp.hpp"
#include "query/discover/discovery.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    return {"ibroute", "DESTINATION [FIRST-LID [LAST-LID]]", "Prints a switch's forwarding table.", stock_sweep,
            table_options() + target_options() + sm_port_option() + port_options()};
}

constexpr std::string_view unknown_owner = "unknown node and type";

void dump_saved(Tool& tool, const FabricSnapshot& fabric, const Destination& destination) {
    TableDump dump(tool);
    const NodeIndex index = saved_port_at(fabric.topology, destination).node;
    const Node& node = fabric.topology.nodes[index];
    const auto* route = std::get_if<DirectedRoute>(&destination);
    const Address address =
        route != nullptr ? Address{.route = *route} : Address{.lid = saved_lid_of(fabric.topology, destination)};
    if (!node.is_switch()) fail({Cause::bad_input, fmt::format("the node at {} is not a switch", to_string(address))});

    const auto found = table_of(fabric.tables, index);
    if (!found) fail(found.error().in(describe_place(node, {}, tool.names())));
    const UnicastTable& table = **found;

    if (dump.names_destinations()) {
        LidOwners owners = lid_owners_in(fabric.topology);
        owners.resize(table.size());
        for (std::size_t lid = 0; lid < owners.size(); ++lid) {
            if (!dump.shows(lid) || table[lid] > node.port_count()) owners[lid].reset();
        }
        dump.set_owners(owners, unknown_owner);
    }

    dump.add_saved(node, stock_text(address), table);
    dump.finish();
}

void ibroute(Tool& tool) {
    const FabricSnapshot* saved = fabric_with_tables(tool);
    const Destination destination = take_required_destination(tool);
    if (saved != nullptr) return dump_saved(tool, *saved, destination);

    TableDump dump(tool);
    Session& session = smi_session(tool, "saquery LFTRecord or MFTRecord");
    Engine& engine = session.engine();
    const Address address = smp_address_of(tool, destination);

    Node node{engine.run(smp_get<NodeInfo>(engine, address)).or_throw()};
    if (!node.is_switch()) fail({Cause::bad_input, fmt::format("the node at {} is not a switch", to_string(address))});
    node.description = engine.run(read_description(engine, address)).or_throw();
    node.switch_info = engine.run(smp_get<SwitchInfo>(engine, address)).or_throw();

    const auto [first, last] = dump.range(node);
    if (dump.multicast()) {
        dump.add(node, stock_text(address),
                 engine.run(read_multicast_table(engine, address, node.port_count(), first, last)).or_throw());
        return dump.finish();
    }

    const UnicastTable table =
        engine.run(read_unicast_table(engine, address, node.port_count(), first, last)).or_throw();
    LidOwners owners;
    if (dump.names_destinations() && (session.port().has_planes || (address.route && address.lid.is_unicast()))) {
        owners =
            lid_owners_in(engine.run(walk_fabric(engine, {.ask_fdr10 = false})).or_throw());  // SMPs by LID fail here
        owners.resize(table.size());
    } else if (dump.names_destinations()) {
        owners = engine.run(ask_lid_owners(engine, table, node.port_count()));
    }

    if (dump.names_destinations()) dump.set_owners(owners, unknown_owner);
    dump.add(node, stock_text(address), table);
    dump.finish();

    for (std::size_t lid = 1; lid < owners.size(); ++lid) {
        if (!owners[lid] && table[lid] <= node.port_count())
            tool.report({Cause::timeout, fmt::format("LID {} has a route, but does not answer", lid)});
    }
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibroute); }

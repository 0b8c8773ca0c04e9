#include "cli/table_dump.hpp"

#include "analysis/saved_trace.hpp"
#include "cli/saved_tables.hpp"
#include "cli/target.hpp"
#include "core/text.hpp"
#include "query/discover/discovery.hpp"

namespace diag::cli {
namespace {

constexpr std::string_view not_in_the_fabric = "node info not available fabric scan";

std::string place_at(const DirectedRoute& route) { return "DR path slid 0; dlid 0; " + to_string(route); }

void dump_all_saved(Tool& tool, const FabricSnapshot& fabric) {
    TableDump dump(tool);
    const Topology& topology = fabric.topology;
    const auto routes = routes_to_nodes(topology);
    if (dump.names_destinations()) dump.set_owners(lid_owners_in(topology), not_in_the_fabric);
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        if (!node.is_switch()) continue;
        if (const auto table = table_of(fabric.tables, index)) {
            dump.add_saved(node, routes[index] ? place_at(*routes[index]) : stock_text({.lid = node.lid(0)}), **table);
        } else {
            tool.report(table.error().in(describe_place(node, {}, tool.names())), node, {});
        }
    }
    dump.finish();
    tool.report_gaps(topology);
}

void dump_all(Tool& tool) {
    if (const FabricSnapshot* fabric = fabric_with_tables(tool)) return dump_all_saved(tool, *fabric);

    TableDump dump(tool);
    Session& session = smi_session(tool, "saquery LFTRecord or MFTRecord");
    const Topology topology = session.run(walk_fabric(session.engine(), {.ask_fdr10 = false})).or_throw();
    const auto routes = routes_to_nodes(topology);

    const auto print = [&](const auto& tables) {
        for (NodeIndex index = 0; index < tables.size(); ++index) {
            const Node& node = topology.nodes[index];
            if (!node.switch_info || !routes[index]) continue;
            if (tables[index]) {
                dump.add(node, place_at(*routes[index]), *tables[index]);
            } else {
                tool.report(tables[index].error().in(describe_place(node, {}, tool.names())), node, {});
            }
        }
    };

    if (dump.multicast()) {
        print(session.run(
            read_multicast_tables(session.engine(), topology, [&](const Node& node) { return dump.range(node); })));
    } else {
        Node widest;
        widest.switch_info.emplace().write(SwitchInfo::linear_top_field, first_multicast_lid - 1);
        const auto [first, last] = dump.range(widest);
        if (dump.names_destinations()) dump.set_owners(lid_owners_in(topology), not_in_the_fabric);
        print(session.run(read_unicast_tables(session.engine(), topology, first, last)));
    }

    dump.finish();
    tool.report_gaps(topology);
}

}  // namespace

Options table_options() {
    return Options{{Option::stock, "all,a", "", "also show LIDs without a route"},
                   {Option::stock, "no_dests,n", "", "do not look up which node has each LID"},
                   {Option::stock, "Multicast,M", "", "show the multicast table instead of the unicast one"}} +
           name_map_option() + saved_tables_options();
}

TableDump::TableDump(Tool& tool)
    : tool_(tool),
      all_(tool.args.has("all")),
      brief_(tool.args.has("no_dests")),
      multicast_(tool.args.has("Multicast")) {
    const std::vector<std::string>& operands = tool.args.operands;
    if (!operands.empty()) first_ = static_cast<unsigned>(number_in(operands[0], 0, UINT16_MAX, "the first LID"));
    if (operands.size() > 1) last_ = static_cast<unsigned>(number_in(operands[1], 0, UINT16_MAX, "the last LID"));
}

std::pair<unsigned, unsigned> TableDump::range(const Node& node) const {
    const auto read = [&](Field field) { return node.switch_info->read<unsigned>(field); };
    unsigned top = multicast_ ? first_multicast_lid + read(SwitchInfo::multicast_capacity_field) - 1
                              : node.switch_info->linear_top();
    if (multicast_ && !all_ && read(SwitchInfo::multicast_top_field) != 0)
        top = std::min(top, read(SwitchInfo::multicast_top_field));
    return {multicast_ ? std::max(first_, first_multicast_lid) : first_, last_ == 0 ? top : std::min(top, last_)};
}

void TableDump::set_owners(const LidOwners& owners, std::string_view if_unknown) {
    if_unknown_ = fmt::format(": ({})", if_unknown);
    destinations_.assign(owners.size(), if_unknown_);

    Value::List records;
    for (std::size_t lid = 0; lid < owners.size(); ++lid) {
        if (!owners[lid]) continue;
        const LidOwner& owner = *owners[lid];
        const std::string name = tool_.names().name_of(owner.node);
        destinations_[lid] = lid == owner.base.value
                                 ? fmt::format(": ({} portguid {}: '{}')", title_of(owner.node.info.type()),
                                               to_string(owner.port_guid), printable(name))
                                 : fmt::format(": (path #{} out of {}: portguid {})", lid - owner.base.value + 1,
                                               1U << owner.lmc, to_string(owner.port_guid));
        if (tool_.json())
            records.emplace_back(Record{{"lid", lid},
                                        {"guid", owner.port_guid},
                                        {"type", name_of(owner.node.info.type())},
                                        {"name", unless_empty(name)}});
    }
    tool_.add("destinations", std::move(records));
}

void TableDump::start(const Node& node, const std::string& place) {
    const auto [first, last] = range(node);
    tool_.print("{} [0x{:x}-0x{:x}] of switch {} guid {} ({}):\n", multicast_ ? "Multicast mlids" : "Unicast lids",
                first, last, place, to_string(node.guid()), printable(tool_.names().name_of(node)));
}

void TableDump::end(const Node& node, std::size_t count, Value::List entries) {
    tool_.print("{} {}{}lids dumped \n", count, all_ ? "" : "valid ", multicast_ ? "m" : "");
    Record record{{"guid", node.guid()}, {"name", unless_empty(tool_.names().name_of(node))}};
    record.push_back({"entries", std::move(entries)});
    switches_.emplace_back(std::move(record));
}

void TableDump::add(const Node& node, const std::string& place, const UnicastTable& table) {
    start(node, place);
    std::string text = "  Lid  Out   Destination\n       Port     Info \n";
    Value::List entries;
    std::size_t count = 0;
    const PortNumber port_count = node.port_count();

    for (std::size_t lid = range(node).first; lid < table.size(); ++lid) {
        const bool valid = table[lid] <= port_count;
        if (!valid && !all_) continue;
        ++count;
        if (tool_.json()) {
            entries.emplace_back(Record{{"lid", lid}, {"port", valid ? Value(table[lid]) : Value()}});
            continue;
        }
        std::string_view destination = lid < destinations_.size() ? destinations_[lid] : if_unknown_;
        if (!valid && !brief_) destination = lid == 0 ? ": (path #0 - illegal port)" : ": (illegal port)";
        fmt::format_to(std::back_inserter(text), "0x{:04x} {:03} {}\n", lid, table[lid], destination);
    }

    tool_.write(text);
    end(node, count, std::move(entries));
}

void TableDump::add(const Node& node, const std::string& place, const std::vector<PortSet>& table) {
    start(node, place);
    std::string tens;
    std::string units;
    for (unsigned port = 0; port <= node.port_count(); ++port) {
        tens += port % 10 == 0 ? fmt::format("{:<2}", port / 10) : "  ";
        units += fmt::format("{} ", port % 10);
    }
    tool_.write(brief_ ? " MLid       Port Mask\n"
                       : fmt::format("{}     Ports: {}\n MLid\n",
                                     node.port_count() > 9 ? "            " + tens + "\n" : "", units));

    Value::List entries;
    for (std::size_t at = 0; at < table.size(); ++at) {
        if (table[at].none() && !all_) continue;
        std::string marks;
        Value::List ports;
        for (unsigned port = 0; port <= node.port_count(); ++port) {
            if (table[at][port]) ports.emplace_back(port);
            if (!brief_) marks += table[at][port] ? "x " : "  ";
            if (brief_ && port % 16 == 0)
                marks += fmt::format("{:04x}", (table[at] >> port & PortSet(0xFFFF)).to_ulong());
        }
        tool_.print("0x{:04x}      {}\n", range(node).first + at, marks);
        entries.emplace_back(Record{{"mlid", range(node).first + at}, {"ports", std::move(ports)}});
    }

    const std::size_t count = entries.size();
    end(node, count, std::move(entries));
}

void TableDump::add_saved(const Node& node, const std::string& place, UnicastTable table) {
    Node whole{node.info, node.description};
    whole.switch_info.emplace().write(SwitchInfo::linear_top_field, table.size() - 1);
    table.resize(range(whole).second + 1);
    add(whole, place, table);
}

void TableDump::finish() { tool_.add("switches", std::move(switches_)); }

int dump_all_tables(int argc, char** argv, const std::string& name, bool multicast) {
    ToolSpec spec{name, "[FIRST-LID [LAST-LID]]",
                  fmt::format("Prints the {}forwarding table of every switch.", multicast ? "multicast " : ""),
                  stock_sweep, table_options() + port_options()};
    if (multicast) spec.without_effect = {"Multicast", "load-cache", "load-routes"};  // no saved fabric has such tables
    return run_tool(argc, argv, spec, [&](Tool& tool) {
        if (multicast) tool.args.add_default("Multicast", "");
        dump_all(tool);
    });
}

}  // namespace diag::cli

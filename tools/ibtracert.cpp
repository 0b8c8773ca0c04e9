#include "analysis/rail_layout.hpp"
#include "analysis/saved_trace.hpp"
#include "cli/saved_tables.hpp"
#include "cli/target.hpp"
#include "core/lines.hpp"
#include "core/settings_file.hpp"
#include "core/text.hpp"
#include "query/route/trace.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{
        {Option::stock, "no_info,n", "", "show only the GUIDs and port numbers of the hops"},
        {Option::stock, "mlid,m", "MLID", "follow the route of this multicast LID instead of the unicast route"},
        {Option::stock, "ports-file", "FILE", "trace many routes: each line of FILE has a source and a destination"},
        {Option::stock, "force,f", "", ""}};
    return {
        "ibtracert", "SOURCE DESTINATION", "Follows the forwarding tables from one port to another.", stock_program,
        own + name_map_option() + saved_tables_options() + target_options("LG") + sm_port_option() + port_options()};
}

std::string line_of(const NamedHop& hop, const NamedHop* before, const char* end, bool brief, bool multicast,
                    const NameMap& names) {
    const NodeInfo& info = hop.node.info;
    const std::string_view type = name_of(info.type());
    const std::string name = printable(names.name_of(hop.node));
    const std::string lids = fmt::format("{}-{}", hop.lid.value, hop.lid.value + (1U << hop.lmc) - 1);

    if (end != nullptr) {
        const unsigned port = info.is_switch() && (!multicast || before == nullptr) ? 0 : info.local_port();
        if (multicast)
            return fmt::format("{} {} 0x{:x} port {} lid {} \"{}\"\n", end, type, info.guid().value, port, lids, name);
        if (brief) return fmt::format("{} {{{}}}[{}]\n", end, to_string(info.guid()), port);
        return fmt::format("{} {} {{{}}} portnum {} lid {} \"{}\"\n", end, type, to_string(info.guid()), port, lids,
                           name);
    }

    const std::string start = fmt::format("[{}] -> ", before->out_port);
    if (multicast && brief)
        return start + fmt::format("{} {{{}}}[{}]\n", type, to_string(info.guid()), info.local_port());
    if (multicast)
        return start + fmt::format("{} 0x{:x}[{}] lid {} \"{}\"\n", type, info.guid().value, info.local_port(),
                                   hop.lid.value, name);
    if (brief) return start + fmt::format("{{{}}}[{}]\n", to_string(info.port_guid()), info.local_port());
    return start + fmt::format("{} port {{{}}}[{}] lid {} \"{}\"\n", type, to_string(info.port_guid()),
                               info.local_port(), lids, name);
}

NamedTrace trace_live(Tool& tool, Lid from, Lid to, std::optional<Lid> group) {
    Session& session = tool.session(Purpose::subnet);
    return session.run(trace_between(session.engine(), from, to, group));
}

Record trace_pair(Tool& tool, const FabricSnapshot* saved, const Destination& source, const Destination& destination) {
    const auto lid_of = [&](const Destination& end) {
        return saved != nullptr ? saved_lid_of(saved->topology, end) : address_of(tool, end).lid;
    };
    const Lid from = lid_of(source);
    const Lid to = lid_of(destination);
    std::optional<Lid> group;
    if (const auto mlid = tool.args.number("mlid", 0xC000, 0xFFFE)) group = Lid{static_cast<std::uint16_t>(*mlid)};
    const NamedTrace trace = saved != nullptr ? trace_in(saved->topology, saved->tables, saved->adaptive, from, to)
                                              : trace_live(tool, from, to, group);

    const auto print = [&](std::size_t at, const char* end) {
        tool.write(line_of(trace.hops[at], at == 0 ? nullptr : &trace.hops[at - 1], end, tool.args.has("no_info"),
                           group.has_value(), tool.names()));
    };
    Value::List hops;
    for (std::size_t at = 0; at < trace.hops.size(); ++at) {
        const NamedHop& hop = trace.hops[at];
        print(at, at == 0 ? "From" : nullptr);
        hops.emplace_back(Record{{"node_guid", hop.node.guid()},
                                 {"guid", hop.node.info.port_guid()},
                                 {"type", name_of(hop.node.info.type())},
                                 {"name", unless_empty(tool.names().name_of(hop.node))},
                                 {"lid", if_unicast(hop.lid)},
                                 {"in_port", at == 0 ? Value() : Value(hop.node.info.local_port())},
                                 {"out_port", unless_zero(hop.out_port)}});
    }

    if (!trace.fault) {
        print(trace.hops.size() - 1, "To");
    } else if (trace.hops.empty()) {
        tool.report(*trace.fault);
    } else {
        const Node& last = trace.hops.back().node;
        tool.report(trace.fault->in("the trace ends at " + describe_place(last, {}, tool.names())), last, {});
    }

    const bool adaptive = !group && std::ranges::any_of(trace.hops, &NamedHop::adaptive);
    if (adaptive) tool.log.notice("adaptive routing is on, so this is one possible path");
    return {{"from_lid", from},
            {"adaptive_routing", unless_zero(adaptive)},
            {"to_lid", to},
            {"mlid", group},
            {"arrived", !trace.fault},
            {"hops", std::move(hops)}};
}

// A line that does not start with a digit is a title or a comment.
std::vector<Destination> addresses_in_file(const std::string& path, Notation notation) {
    const std::string text = normalize_pasted_text(read_file(path, 64 * mebibyte).or_throw());
    std::vector<Destination> addresses;
    std::size_t number = 0;
    for (const std::string_view line : Lines(text)) {
        const std::string place = fmt::format("{}:{}", path, ++number);
        const auto words = words_in(line.substr(0, line.find('#')));
        if (words.empty() || (addresses.empty() && !parse_guid(words[0]))) continue;
        if (words.size() != 2) fail({Cause::bad_input, place + ": a line has a source and a destination"});
        for (const std::string_view word : words) {
            const auto address = parse_destination(word, notation);
            if (!address) fail(address.error().in(place));
            addresses.push_back(*address);
        }
    }
    return addresses;
}

// If both ends are named, the ends of one trace for each rail. Otherwise none.
std::vector<Destination> ends_by_rail(Tool& tool, const FabricSnapshot* saved) {
    const std::vector<std::string> hosts = tool.args.values("node");
    if (hosts.size() != 2 || !tool.args.operands.empty()) return {};

    Session* session = saved == nullptr ? &tool.session(Purpose::subnet) : nullptr;
    const Topology topology = saved != nullptr
                                  ? saved->topology
                                  : session->run(topology_with_names(*session, hosts, tool.names())).or_throw();
    const auto ports_of = [&](const std::string& name) {
        std::vector<PortRef> ports = ports_named(topology, name, tool.names()).or_throw();
        if (topology.nodes[ports[0].node].is_switch())
            return std::vector{port_named(topology, name, tool.names()).or_throw()};
        return ports;
    };

    const std::vector<PortRef> from = ports_of(hosts[0]);
    const std::vector<PortRef> to = ports_of(hosts[1]);
    const auto pairs = pairs_by_rail(topology, tool.names(), from, to);
    if (pairs.size() < std::max(from.size(), to.size()))
        tool.log.notice(fmt::format("{} has {} and {} has {}, so not all are traced", printable(hosts[0]),
                                    counted(from.size(), "port"), printable(hosts[1]), to.size()));

    std::vector<Destination> ends;
    for (const auto& [source, destination] : pairs)
        ends.insert(ends.end(), {destination_at(topology, source), destination_at(topology, destination)});
    return ends;
}

void ibtracert(Tool& tool) {
    const FabricSnapshot* saved = fabric_with_tables(tool);
    const auto file = tool.args.value("ports-file");
    std::vector<Destination> ends;
    for (const std::string& word : tool.args.operands)
        ends.push_back(parse_destination(word, notation_of(tool.args)).or_throw());
    if (ends.empty() && tool.args.count("node") == 1) ends.emplace_back(ThisPort{});

    const std::vector<Destination> rails = ends_by_rail(tool, saved);
    for (const std::string& name : rails.empty() ? tool.args.values("node") : std::vector<std::string>())
        ends.push_back(destination_named(tool, name));
    if (!rails.empty()) ends = rails;
    if (!file && rails.empty() && ends.size() != 2) fail({Cause::usage, "it needs a source and a destination"});
    if (!file && tool.args.has("node") && tool.args.operand_after_node) std::swap(ends[0], ends[1]);
    if (file) ends = addresses_in_file(*file, notation_of(tool.args));

    if (saved == nullptr) smi_session(tool, "saquery --src-to-dst, which says whether there is a path");
    Value::List traces;
    for (std::size_t at = 0; at < ends.size(); at += 2) {
        if (at > 0 && !file) tool.write("\n");
        traces.emplace_back(trace_pair(tool, saved, ends[at], ends[at + 1]));
    }
    if (file) tool.print("{} lid/guid pairs processed from {}\n", ends.size() / 2, *file);
    tool.add("traces", std::move(traces));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibtracert); }

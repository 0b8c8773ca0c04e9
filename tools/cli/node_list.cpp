#include "cli/node_list.hpp"

#include "cli/tool.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "query/discover/discovery.hpp"
#include "render/records.hpp"

namespace diag::cli {
namespace {

Topology load(Tool& tool) {
    if (tool.args.operands.empty()) {
        Session& session = tool.session(Purpose::subnet);
        return session.run(discover(session, {.detail = DiscoveryOptions::Detail::nodes})).or_throw();
    }
    return load_saved_topology(tool.args.operands.front()).or_throw();
}

std::string line_of(const Node& node, const NameMap& names) {
    const std::string_view kind = node.info.type() == NodeType::adapter ? "Ca" : "Rt";
    std::string line = fmt::format("{}\t: {} ports {} \"{}\"", node.is_switch() ? "Switch" : kind,
                                   to_string(node.guid()), node.port_count(), printable(names.name_of(node)));
    if (node.switch_info) line += node.has_enhanced_port0() ? " enhanced port 0" : " base port 0";
    if (const Port& port = node.ports[0]; port.lid && port.lmc)
        line += fmt::format(" lid {} lmc {}", port.lid->value, *port.lmc);
    return line + '\n';
}

}  // namespace

int list_nodes(int argc, char** argv, const std::string& name, const std::string& what,
               const std::vector<NodeType>& types) {
    const ToolSpec spec{name, "[SAVED-FABRIC]", "Lists the " + what + " of the subnet, or of a saved fabric.",
                        stock_script, name_map_option() + port_options()};
    return run_tool(argc, argv, spec, [&](Tool& tool) {
        const NameMap& names = tool.names();
        const Topology topology = load(tool);

        Value::List records;
        for (const NodeType type : types) {
            for (const Node& node : topology.nodes) {
                if (node.info.type() != type) continue;
                tool.write(line_of(node, names));
                if (tool.json()) records.emplace_back(record_of(node, names));
            }
        }

        tool.add("source", name_of(topology.source));
        tool.add("nodes", std::move(records));
        tool.report_gaps(topology);
    });
}

}  // namespace diag::cli

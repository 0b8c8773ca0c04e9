#include "render/topology_printer.hpp"

#include <fmt/format.h>

#include <map>

#include "core/text.hpp"
#include "mad/address.hpp"

namespace diag {
namespace {

struct Words {
    std::string_view letter, record, guid_key, list, ports;
};

const Words& words_for(const Node& node) {
    static constexpr Words adapter{"H", "Ca", "caguid", "Ca", "CA"};
    static constexpr Words switch_node{"S", "Switch", "switchguid", "Switch", "SW"};
    static constexpr Words router{"R", "Rt", "rtguid", "Router", "RT"};
    if (node.is_switch()) return switch_node;
    return node.info.type() == NodeType::router ? router : adapter;
}

std::string id_text(const Node& node) {
    return fmt::format("\"{}-{:016x}\"", words_for(node).letter, node.guid().value);
}
std::string width_text(const Port& port) { return port.rate.lanes == 0 ? "??" : fmt::format("{}x", port.rate.lanes); }

std::string dot_string(std::string_view text) {
    std::string escaped;
    for (const char c : text) {
        if (c == '"' || c == '\\') escaped += '\\';
        escaped += c == '&' ? "&amp;" : std::string(1, c);
    }
    return escaped;
}

}  // namespace

std::string speed_text(const Port& port) {
    if (port.rate.speed != Speed::unknown) return std::string(name_of(port.rate.speed));
    if (!port.info) return "???";
    return fmt::format("undefined({},{},{})", port.info->read(PortInfo::speed_active_field),
                       port.info->read(PortInfo::ext_active_field), port.info->read(PortInfo::ext2_active_field));
}

std::vector<unsigned> chassis_numbers(const Topology& topology) {
    std::map<Guid, unsigned> by_guid;
    for (const Node& node : topology.nodes) ++by_guid[node.info.system_image_guid()];
    unsigned count = 0;
    for (auto& [guid, number] : by_guid) number = guid && number > 1 ? ++count : 0;
    std::vector<unsigned> numbers;
    numbers.reserve(topology.nodes.size());
    for (const Node& node : topology.nodes) numbers.push_back(by_guid[node.info.system_image_guid()]);
    return numbers;
}

std::string TopologyPrinter::name(NodeIndex index) const { return printable(names_.name_of(topology_.nodes[index])); }

std::string TopologyPrinter::identity_lines(NodeIndex index, std::string_view prefix, unsigned chassis) const {
    const Node& node = topology_.nodes[index];
    std::string text =
        fmt::format("\n{0}vendid=0x{1:x}\n{0}devid=0x{2:x}\n", prefix, node.info.vendor_id(), node.info.device_id());
    if (const Guid system = node.info.system_image_guid()) {
        text += fmt::format("{}sysimgguid=0x{:x}{}\n", prefix, system.value,
                            chassis == 0 ? "" : fmt::format("\t\t# Chassis {}", chassis));
    }
    text += fmt::format("{}{}=0x{:x}", prefix, words_for(node).guid_key, node.guid().value);
    if (node.is_switch()) text += fmt::format("({:x}){}", node.port_guid(0).value, style_.grouped ? "\t# " : "");
    return text + '\n';
}

std::string TopologyPrinter::node_line(NodeIndex index, std::string_view prefix) const {
    const Node& node = topology_.nodes[index];
    // As with the stock tool, a name map does not reach an adapter's own line.
    const std::string title = node.is_switch() ? name(index) : printable(node.description.value_or(""));
    std::string text =
        fmt::format("{}{}\t{} {}\t\t# \"{}\"", prefix, words_for(node).record, node.port_count(), id_text(node), title);
    if (node.is_switch()) {
        text += fmt::format(" {} port 0 lid {} lmc {}", node.has_enhanced_port0() ? "enhanced" : "base",
                            node.lid(0).value, node.ports[0].lmc.value_or(0));
    }
    return text + '\n';
}

std::string TopologyPrinter::cable_line(PortRef at, std::string_view prefix) const {
    const Node& node = topology_.nodes[at.node];
    if (at.port > node.port_count() || !node.ports[at.port].peer) return "";
    const Port& port = node.ports[at.port];
    const Node& peer = topology_.nodes[port.peer->node];

    const auto guid_of = [](const Node& owner, PortNumber number, std::string_view before) {
        return owner.is_switch() ? "" : fmt::format("{}({:x}) ", before, owner.port_guid(number).value);
    };
    const std::string own_lid =
        node.is_switch() ? "" : fmt::format("lid {} lmc {} ", node.lid(at.port).value, port.lmc.value_or(0));
    std::string text = fmt::format(
        "{}[{}]{}\t{}[{}]{}\t\t# {}\"{}\" lid {} {}{}", prefix, at.port, guid_of(node, at.port, ""), id_text(peer),
        port.peer->port, guid_of(peer, port.peer->port, node.is_switch() ? "" : " "), own_lid, name(port.peer->node),
        peer.lid(port.peer->port).value, width_text(port), speed_text(port));

    if (style_.full && port.info) {
        text += fmt::format(" s={} w={} v={}", port.info->read(PortInfo::speed_active_field),
                            port.info->read(PortInfo::width_active_field), port.info->read(PortInfo::vl_cap_field));
    }
    return text + '\n';
}

std::string TopologyPrinter::record(NodeIndex index, std::string_view prefix, unsigned chassis) const {
    std::string text = identity_lines(index, prefix, chassis) + node_line(index, prefix);
    for (PortNumber port = 1; port <= topology_.nodes[index].port_count(); ++port)
        text += cable_line({index, port}, prefix);
    return text;
}

void TopologyPrinter::print_records(const TextSink& out) const {
    std::map<unsigned, std::vector<NodeIndex>> groups{{0, {}}};
    const std::vector<unsigned> numbers =
        style_.grouped ? chassis_numbers(topology_) : std::vector<unsigned>(topology_.nodes.size());
    for (NodeIndex index = 0; index < numbers.size(); ++index) groups[numbers[index]].push_back(index);

    const auto print_group = [&](unsigned chassis) {
        for (const NodeType type : {NodeType::switch_node, NodeType::adapter, NodeType::router}) {
            if (chassis != 0 && type == NodeType::adapter) out("\n# Chassis CAs");
            for (const NodeIndex index : groups[chassis]) {
                if (topology_.nodes[index].info.type() == type) out(record(index, "", chassis));
            }
        }
    };

    for (const auto& [chassis, members] : groups) {
        if (chassis == 0) continue;
        out(fmt::format("\nChassis {} (guid 0x{:x})\n\n# Spine Nodes\n# Line Nodes\n# Chassis Switches", chassis,
                        topology_.nodes[members.front()].info.system_image_guid().value));
        print_group(chassis);
    }
    if (style_.grouped) out("\nNon-Chassis Nodes\n");
    print_group(0);
}

std::string TopologyPrinter::list_line(NodeIndex index) const {
    const Node& node = topology_.nodes[index];
    return fmt::format("{}\t : {} ports {} devid 0x{:x} vendid 0x{:x} \"{}\"\n", words_for(node).list,
                       to_string(node.guid()), node.port_count(), node.info.device_id(), node.info.vendor_id(),
                       name(index));
}

void TopologyPrinter::print_ports(const TextSink& out) const {
    const auto end_text = [&](PortRef at) {
        const Node& node = topology_.nodes[at.node];
        return fmt::format("{} {:5} {:2} {}", words_for(node).ports, node.lid(at.port).value, at.port,
                           to_string(node.port_guid(at.port)));
    };

    for (NodeIndex index = 0; index < topology_.nodes.size(); ++index) {
        const Node& node = topology_.nodes[index];
        for (PortNumber number = node.port_count(); number > 0; --number) {
            if (!node.knows_port(number)) continue;
            const Port& port = node.ports[number];
            const std::string far = port.peer ? fmt::format(" - {} ( '{}' - '{}' )", end_text(*port.peer), name(index),
                                                            name(port.peer->node))
                                              : fmt::format("{:36}'{}'", "", name(index));
            out(fmt::format("{} {} {}{}\n", end_text({index, number}), width_text(port), speed_text(port), far));
        }
    }
}

void TopologyPrinter::print_walk(const TextSink& out) const {
    if (!topology_.origin) return;

    std::vector<bool> seen(topology_.nodes.size());
    std::vector<std::pair<PortRef, DirectedRoute>> queue{{*topology_.origin, {}}};
    for (std::size_t next = 0; next < queue.size(); ++next) {
        const auto [at, route] = queue[next];
        const Node& node = topology_.nodes[at.node];
        const unsigned lid = node.lid(at.port).value;
        out(fmt::format("DR path slid 0; dlid 0; {} -> {} {} {{{:016x}}} portnum {} lid {}-{} \"{}\"\n",
                        to_string(route), seen[at.node] ? "known" : "new", title_of(node.info.type()),
                        node.guid().value, node.is_switch() ? 0 : at.port, lid,
                        lid + (1U << node.end_port(at.port).lmc.value_or(0)) - 1, name(at.node)));

        if (seen[at.node] || route.is_full()) continue;
        seen[at.node] = true;
        for (PortNumber port = 1; port <= node.port_count(); ++port) {
            const bool forwards = node.is_switch() ? port != at.port || next == 0 : port == at.port && next == 0;
            if (forwards && node.ports[port].peer) queue.emplace_back(*node.ports[port].peer, route.then(port));
        }
    }
}

void TopologyPrinter::print_dot(const TextSink& out) const {
    out("graph fabric {\n");
    for (NodeIndex index = 0; index < topology_.nodes.size(); ++index) {
        const Node& node = topology_.nodes[index];
        out(fmt::format("  {} [label=\"{}\\n{}\", shape={}];\n", id_text(node), dot_string(name(index)),
                        to_string(node.guid()), node.is_switch() ? "box" : "ellipse"));
        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            const Port& port = node.ports[number];
            if (!port.peer || *port.peer > PortRef{index, number}) continue;
            out(fmt::format("  {} -- {} [taillabel={}, headlabel={}, label=\"{}{}\"];\n", id_text(node),
                            id_text(topology_.nodes[port.peer->node]), number, port.peer->port, width_text(port),
                            speed_text(port)));
        }
    }
    out("}\n");
}

}  // namespace diag

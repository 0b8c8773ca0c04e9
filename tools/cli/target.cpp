#include "cli/target.hpp"

#include "analysis/port_names.hpp"
#include "formats/saved_snapshot.hpp"
#include "mad/sa.hpp"
#include "mad/smp.hpp"

namespace diag::cli {

Options node_option() {
    Options options = name_map_option();
    options[0].origin = Option::ours;  // a tool whose stock namesake has it names it first
    options.push_back(
        {Option::ours, "node", "NAME", "give the destination by its node's name, in place of the operand"});
    return options;
}

Options target_options(std::string_view letters) {
    Options options{{Option::stock, "Direct,D", "",
                     "take the destination as a directed route: the ports to leave by, such as 0,1,4"},
                    {Option::stock, "Lid,L", "", "take the destination as a LID (the default)"},
                    {Option::stock, "Guid,G", "", "take the destination as a port GUID"}};
    std::erase_if(options,
                  [&](const Option& option) { return letters.find(option.names.back()) == std::string_view::npos; });
    return options + node_option();
}

Destination destination_named(Tool& tool, const std::string& name) {
    if (const Saved* saved = tool.saved(); saved != nullptr && saved->is_capture) {
        const Topology& topology = saved->fabric().or_throw()->topology;
        const PortRef at = port_named(topology, name, tool.names()).or_throw();
        return topology.nodes[at.node].port_guid(at.port);
    }
    Session& session = tool.session(Purpose::subnet);
    return session.run(find_by_name(session, name, tool.names())).or_throw();
}

Notation notation_of(const CommandLine& args) {
    const std::string flag = args.last_of({"Direct", "Lid", "Guid"});
    if (flag == "Direct") return Notation::route;
    return flag == "Guid" ? Notation::guid : Notation::lid;
}

std::optional<Destination> take_destination(Tool& tool, std::size_t index) {
    if (const auto name = tool.args.value("node")) return destination_named(tool, *name);
    std::vector<std::string>& operands = tool.args.operands;
    if (index >= operands.size()) return std::nullopt;
    const Destination destination = parse_destination(operands[index], notation_of(tool.args)).or_throw();
    operands.erase(operands.begin() + static_cast<std::ptrdiff_t>(index));
    return destination;
}

Destination take_required_destination(Tool& tool, std::size_t index) {
    const auto destination = take_destination(tool, index);
    if (!destination) fail({Cause::usage, "the destination is missing"});
    return *destination;
}

PortOperand::PortOperand(std::string_view word, PortNumber least) {
    if (is_port_label(word)) {
        label_ = word;
    } else {
        number_ = static_cast<PortNumber>(number_in(word, least, max_port_number, "the port"));
    }
}

PortNumber PortOperand::at(Tool& tool, const Address& address) const {
    if (label_.empty()) return number_;

    // The name tells a director's boards from a switch with the same chip.
    Session& session = tool.session(Purpose::subnet);
    const EndPort found = session.run(identify(session, address)).or_throw();
    Node node{found.node};
    if (session.run(session.check_smi())) {
        node.description =
            session.run(read_description(session.engine(), session.run(smp_address(session, address)))).or_throw();
    } else {
        const Selection by_lid = Selection().where(NodeRecord::by_lid, found.lid.value);
        node.description = session.run(sa_get<NodeRecord>(session.engine(), session.sa_address().or_throw(), by_lid))
                               .or_throw()
                               .description();
    }
    return on(node);
}

PortNumber PortOperand::on(const Node& node) const {
    return label_.empty() ? number_ : port_labelled(node, label_).or_throw();
}

std::vector<NodeIndex> nodes_named(Tool& tool, const Topology& topology, const std::string& word) {
    if (const auto number = parse_guid(word)) {
        auto at =
            number->value < 0xC000 ? topology.find_lid({static_cast<std::uint16_t>(number->value)}) : std::nullopt;
        if (!at) at = topology.find_port(*number);
        if (const auto node = at ? std::optional(at->node) : topology.find(*number)) return {*node};
    }

    std::vector<NodeIndex> nodes;
    for (const PortRef each : ports_named(topology, word, tool.names()).or_throw()) {
        if (nodes.empty() || nodes.back() != each.node) nodes.push_back(each.node);
    }
    return nodes;
}

Session& smi_session(Tool& tool, std::string_view instead) {
    Session& session = tool.session(Purpose::subnet);
    const Result<void> smi = session.run(session.check_smi());
    if (smi) return session;
    if (smi.error().cause != Cause::unsupported) fail(smi.error());
    const std::string other = session.port().has_subnet() ? fmt::format("Here, use {}", instead)
                                                          : "Here, use ibstat, perfquery, ibreach or ibdoctor";
    fail(smi.error().with_hint(smi.error().hint.empty() || !session.port().has_subnet()
                                   ? other
                                   : other + ". " + in_tool_words(smi.error().hint).text));
}

Address address_of(Tool& tool, const Destination& destination) {
    Session& session = tool.session(Purpose::subnet);
    return session.run(resolve(session, tool.sysfs(), destination)).or_throw();
}

Address smp_address_of(Tool& tool, const Destination& destination) {
    Session& session = tool.session(Purpose::subnet);
    return session.run(smp_address(session, address_of(tool, destination)));
}

std::string stock_text(const Address& address) {
    if (address.route && address.lid.value == 0) return "DR path slid 65535; dlid 65535; " + to_string(*address.route);
    return address.lid.value == 0 && address.gid ? "Gid " + to_string(*address.gid)
                                                 : fmt::format("Lid {}", address.lid.value);
}

std::string stock_text(Lid start, const DirectedRoute& route, const LocalPort& local) {
    return fmt::format("Lid {} DR path slid {}; dlid 65535; {}", start.value, local.lid.value_or(Lid{}).value,
                       to_string(route));
}

Record record_of(const Address& address) {
    return {{"lid", unless_zero(address.lid)},
            {"gid", address.gid},
            {"route", address.route ? Value(to_string(*address.route)) : Value()}};
}

}  // namespace diag::cli

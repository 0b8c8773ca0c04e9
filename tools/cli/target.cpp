#include "cli/target.hpp"

#include "formats/saved_snapshot.hpp"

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

#include "analysis/port_names.hpp"
#include "cli/host_options.hpp"
#include "cli/outage_report.hpp"
#include "cli/target.hpp"
#include "core/text.hpp"
#include "ibtopo/commands.hpp"

namespace diag::cli::ibtopo {
namespace {

bool is_pattern(std::string_view word) { return word.find_first_of("*?[") != std::string_view::npos; }
bool is_lid(std::string_view word) { return parse_number(word).value_or(0xC000) < 0xC000; }

// A shell pattern may match several, and a chassis's name stands for all its ASICs.
std::vector<NodeIndex> switches_named(Tool& tool, const Topology& topology, const std::string& word) {
    std::vector<NodeIndex> found;
    for (NodeIndex index = 0; index < topology.nodes.size() && is_pattern(word); ++index) {
        const Node& node = topology.nodes[index];
        if (node.is_switch() && name_matches(word, tool.names().name_of(node))) found.push_back(index);
    }

    if (found.empty()) found = nodes_named(tool, topology, word);
    if (!topology.nodes[found[0]].is_switch()) fail({Cause::bad_input, quote(word) + " is not a switch"});
    return found;
}

// Behind a LID, a number stays the LID of a further switch if there is one.
bool is_port_of(Tool& tool, const Topology& topology, const std::string& owner, const std::string& word) {
    if (is_port_label(word)) return true;

    const auto number = parse_decimal(word);
    if (!number || *number > max_port_number) return false;

    const auto holder = topology.find_lid({static_cast<std::uint16_t>(*number)});
    if (!is_lid(owner) || !holder || !topology.nodes[holder->node].is_switch()) return true;

    tool.log.notice(fmt::format(
        "{} is taken for a switch's LID. To mean a port, give the switch before it by its name or GUID", word));
    return false;
}

Outage outage_in(Tool& tool, const Topology& topology, const Hosts& hosts) {
    const std::vector<std::string>& words = tool.args.operands;
    const Planes planes(topology);

    Outage outage;
    for (std::size_t at = 0; at < words.size();) {
        const std::string& owner = words[at++];
        const std::vector<NodeIndex> switches = switches_named(tool, topology, owner);

        const std::size_t first_port = at;
        for (; at < words.size() && is_port_of(tool, topology, owner, words[at]); ++at) {
            for (const PortRef plane : planes.plug_of(port_on(tool, topology, hosts, owner, words[at])))
                outage.cables.insert(plane);
        }

        for (const NodeIndex node : switches) {
            if (at == first_port && std::ranges::count(outage.switches, node) == 0) outage.switches.push_back(node);
        }
    }
    return outage;
}

}  // namespace

void drain(Tool& tool, const Topology& topology, const Hosts& hosts) {
    const Outage outage = outage_in(tool, topology, hosts);
    const OutageEffect effect = effect_of(outage, topology, hosts);
    report_outage(tool, topology, outage, effect);

    // An unidentified adapter that stays connected could be the other rail of a host that seems cut off.
    list_unidentified(tool, topology, effect.cut_off.empty() ? effect.unidentified : hosts.unidentified);
}

}  // namespace diag::cli::ibtopo

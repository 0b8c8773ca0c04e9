#include "cli/outage_report.hpp"

#include "analysis/port_names.hpp"
#include "cli/host_options.hpp"
#include "cli/target.hpp"
#include "core/host_list.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "query/route/forwarding.hpp"
#include "render/finding_records.hpp"

namespace diag::cli {
namespace {

std::vector<std::string> managers_in(Tool& tool, const Topology& topology, const OutageEffect& effect) {
    const HostNamer namer(host_pattern(tool));
    std::vector<std::string> owners;
    for (const PortRef at : effect.managers) {
        const Node& node = topology.nodes[at.node];
        owners.push_back(namer.owner_in(tool.names().name_of(node), node.info.type()));
    }
    return owners;
}

class OutageReport {
public:
    OutageReport(Tool& tool, const Topology& topology, const Outage& outage, const OutageEffect& effect)
        : tool_(tool), topology_(topology), outage_(outage), effect_(effect) {
        const Planes planes(topology);
        std::set<PortRef> plugs;
        for (const PortRef at : outage.cables) plugs.insert(planes.lead_of(at));
        cables_.assign(plugs.begin(), plugs.end());
    }

    void run() {
        report_parts();
        report_losses();
        if (cables_.empty()) return;

        report_uplinks();
        report_routes();
    }

private:
    [[nodiscard]] End end(NodeIndex node) const { return end_of(topology_, node, tool_.names()); }
    [[nodiscard]] Value records_of(const std::vector<NodeIndex>& nodes) const {
        return Value::list_of(nodes, [&](NodeIndex node) { return record_of(end(node)); });
    }

    void report_parts() {
        for (const NodeIndex node : outage_.switches)
            tool_.print("goes down: switch {}, LID {}\n", printable(to_string(end(node))),
                        topology_.nodes[node].lid(0).value);

        Value::List cables;
        for (const PortRef at : cables_) {
            const Place cable = cable_at(topology_, at, tool_.names());
            tool_.print("goes down: {}{}\n", printable(to_string(cable)),
                        cable.size() == 1 ? ", which has no link" : "");
            cables.push_back(Value::list_of(cable, [](const End& each) { return record_of(each); }));
        }
        tool_.add("switches", records_of(outage_.switches));
        tool_.add("cables", std::move(cables));
    }

    void report_losses() {
        tool_.print("cut off: {}\nlose a rail: {}\n", to_host_list(effect_.cut_off), to_host_list(effect_.lose_a_rail));
        for (const NodeIndex node : effect_.switches)
            tool_.print("also cut off: switch {}\n", printable(to_string(end(node))));
        if (!effect_.unidentified.empty())
            tool_.print("also cut off: {} of unknown hosts\n", counted(effect_.unidentified.size(), "adapter"));

        const std::vector<std::string> managers = managers_in(tool_, topology_, effect_);
        const bool is_unknown = managers.empty() && effect_.may_have_managers;
        const std::string if_none = is_unknown ? "not known, since the ports' settings are not" : "none";
        tool_.print("subnet managers cut off: {}\n", managers.empty() ? if_none : printable(join(managers, ", ")));

        tool_.add("cut_off", Value::list_of(effect_.cut_off));
        tool_.add("cut_off_list", to_host_list(effect_.cut_off));
        tool_.add("lose_a_rail", Value::list_of(effect_.lose_a_rail));
        tool_.add("lose_a_rail_list", to_host_list(effect_.lose_a_rail));
        tool_.add("switches_cut_off", records_of(effect_.switches));
        tool_.add("unidentified_cut_off",
                  Value::list_of(effect_.unidentified, [&](NodeIndex node) { return topology_.nodes[node].guid(); }));
        tool_.add("managers_cut_off", is_unknown ? Value() : Value::list_of(managers));
    }

    void report_uplinks() {
        Value::List records;
        for (const auto& [node, before, after] : effect_.uplinks) {
            tool_.print("uplinks left: {} of {} at \"{}\"\n", after, before, printable(end(node).name));
            records.emplace_back(Record{{"switch", record_of(end(node))}, {"before", before}, {"after", after}});
        }
        tool_.add("uplinks", std::move(records));
        if (!effect_.leaves_apart) return;

        const auto [one, other] = *effect_.leaves_apart;
        tool_.print("without a switch above them in common: \"{}\" and \"{}\"\n", printable(end(one).name),
                    printable(end(other).name));
        tool_.add("leaves_apart", records_of({one, other}));
    }

    [[nodiscard]] UnicastTables tables_at(const std::vector<PortRef>& ends) const {
        if (const Saved* saved = tool_.saved()) return saved->fabric().or_throw()->tables;

        Session& session = tool_.session(Purpose::subnet);
        UnicastTables tables(topology_.nodes.size(), UnicastTable());
        std::set<NodeIndex> switches;
        for (const PortRef at : ends) switches.insert(at.node);
        if (session.run(session.check_smi()))
            session.run(read_tables_of(session.engine(), topology_, {switches.begin(), switches.end()}, tables));
        return tables;
    }

    void report_routes() {
        std::vector<PortRef> ends;
        for (const PortRef at : cables_) {
            if (topology_.nodes[at.node].is_switch() && topology_.switch_behind(at))
                ends.insert(ends.end(), {at, *topology_.port(at).peer});
        }
        if (ends.empty()) return;

        const UnicastTables tables = tables_at(ends);
        Value::List records;
        for (const PortRef at : ends) {
            const End from = end_of(topology_, at, tool_.names());
            std::optional<std::size_t> count;
            if (at.node < tables.size() && tables[at.node] && !tables[at.node]->empty())
                count = count_destinations(topology_, *tables[at.node], at.port);

            tool_.print("routes that move at \"{}\": {}\n", printable(from.name),
                        count ? "those to " + counted(*count, "host port") : "not known, without its forwarding table");
            records.emplace_back(Record{{"from", record_of(from)}, {"destinations", count}});
        }
        tool_.add("routes_moved", std::move(records));
    }

    Tool& tool_;
    const Topology& topology_;
    const Outage& outage_;
    const OutageEffect& effect_;
    std::vector<PortRef> cables_;  // each by one plane
};

}  // namespace

PortRef port_on(Tool& tool, const Topology& topology, const Hosts& hosts, const std::string& node,
                const std::string& port) {
    const std::vector<NodeIndex> nodes = nodes_named(tool, topology, node);
    const PortNames names(topology, tool.names(), hosts);
    const Node& first = topology.nodes[nodes[0]];

    // A plain number means that port of the one ASIC that was named, also in a chassis.
    const bool is_whole_chassis = first.is_switch() && nodes.size() > 1;
    const std::vector<PortRef> found =
        (is_whole_chassis ? names.find_on_switch(nodes[0], port)
                          : names.find(nodes.size() == 1 ? to_string(first.guid()) : node, port))
            .or_throw();

    std::set<PortRef> plugs;
    for (const PortRef at : found) plugs.insert(names.planes().lead_of(at));
    if (plugs.size() != 1)
        fail({Cause::not_found,
              fmt::format("{} has {} that {} could mean", quote(node), counted(plugs.size(), "port"), quote(port)),
              "Name a switch and its port, or a host and its device"});
    return *plugs.begin();
}

void report_outage(Tool& tool, const Topology& topology, const Outage& outage, const OutageEffect& effect) {
    OutageReport(tool, topology, outage, effect).run();
}

std::string losses_text(Tool& tool, const Topology& topology, const OutageEffect& effect) {
    std::vector<std::string> parts;
    if (!effect.cut_off.empty()) parts.push_back(to_host_list(effect.cut_off));
    if (!effect.lose_a_rail.empty()) parts.push_back("a rail of " + to_host_list(effect.lose_a_rail));
    if (!effect.unidentified.empty())
        parts.push_back(counted(effect.unidentified.size(), "adapter") + " of unknown hosts");
    for (const std::string& owner : managers_in(tool, topology, effect))
        parts.push_back("the subnet manager on " + owner);
    return join(parts, " and ");
}

}  // namespace diag::cli

#include "cli/sweep_options.hpp"
#include "cli/target.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "formats/topology_json.hpp"
#include "render/link_text.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{
        {Option::stock, "port-guid,G", "GUID", "show only the node that has this port GUID"},
        {Option::stock, "switch,S", "GUID", "the same as -G"},
        {Option::stock, "Direct,D", "ROUTE", "show only the node at this directed route, such as 0,1,4"},
        {Option::stock, "all,a", "", "with -G, -D or --node, also show the nodes around that node"},
        {Option::stock, "hops,n", "N", "with --all, show the nodes up to N cables away (default: 1)"},
        {Option::stock, "down,d", "", "show only ports that are down"},
        {Option::stock, "line,l", "", "print each link on one line that names both of its ends"},
        {Option::stock, "additional,p", "", "also show each port's head-of-queue lifetime and VL stall count"},
        {Option::stock, "diff", "FILE", "show only what has changed since the fabric was saved in FILE"},
        {Option::stock, "diffcheck", "LIST",
         "with --diff, compare only these: a comma-separated list of port, state, lid and nodedesc"},
        {Option::stock, "filterdownports", "FILE", "leave out ports that were also down in this saved fabric"},
        {Option::stock, "switches-only", "", "show only switches"},
        {Option::stock, "cas-only", "", "show only adapters"},
        {Option::ours, "debug", "", "log every management packet (MAD) on standard error"},
    };

    return {"iblinkinfo", "", "Shows each port's link: its state, width, speed and far end.", stock_sweep,
            own + sm_port_option() + sweep_options() + node_option()};
}

class LinkPrinter {
public:
    explicit LinkPrinter(Tool& tool)
        : tool_(tool),
          names_(tool.names()),
          one_line_(tool.args.has("line")),
          only_down_(tool.args.has("down")),
          additional_(tool.args.has("additional")) {
        if (const auto path = tool.args.value("filterdownports")) earlier_ = load_saved_topology(*path).or_throw();
    }

    [[nodiscard]] std::vector<PortNumber> shown_ports(const Topology& topology, NodeIndex index) const {
        const Node& node = topology.nodes[index];
        std::vector<PortNumber> ports;
        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            const Port& port = node.ports[number];
            // In a live fabric, a port that did not answer is not known to be down.
            if (!node.knows_port(number) || (!port.info && !port.peer && topology.source != Topology::Source::file))
                continue;
            if (port.is_linked() ? !only_down_ : !was_down(node, number)) ports.push_back(number);
        }
        return ports;
    }

    void print_heading(const Node& node, std::string_view prefix) const {
        if (one_line_ && prefix.empty()) return;
        const std::string kind = node.info.type() == NodeType::router ? "Router:" : "CA:";
        tool_.print("{}{} {}:\n", prefix, node.is_switch() ? "Switch: " + to_string(node.port_guid(0)) : kind,
                    printable(names_.name_of(node)));
    }

    void print_port(const Topology& topology, PortRef at, std::string_view prefix) const {
        const Node& node = topology.nodes[at.node];
        const Port& port = topology.port(at);
        const std::string guid = to_string(node.port_guid(at.port));
        std::string start = node.is_switch() ? "      " : "      " + guid + " ";
        if (one_line_) start = fmt::format("{} \"{:>30}\" ", guid, printable(names_.name_of(node)));
        std::string link = link_text(port);
        if (additional_ && has_settings(topology, port)) {
            link += fmt::format(" (HOQ:{} VL_Stall:{})", port.info->read(PortInfo::hoq_life_field),
                                port.info->read(PortInfo::vl_stall_field));
        }
        tool_.print("{}{}{:6} {:4}[  ] =={}==>  {}\n", prefix, start, node.lid(at.port).value, at.port, link,
                    far_end_text(topology, at, names_, one_line_));
    }

    void print_node(const Topology& topology, NodeIndex index, std::string_view prefix = "") const {
        const std::vector<PortNumber> ports = shown_ports(topology, index);
        const Node& node = topology.nodes[index];
        const auto is_down = [](const Port& port) { return !port.is_linked(); };
        const bool all_filtered =
            earlier_ && node.is_switch() && std::any_of(node.ports.begin() + 1, node.ports.end(), is_down);
        if ((!ports.empty() || all_filtered) && !one_line_) print_heading(node, prefix);
        for (const PortNumber port : ports) print_port(topology, {index, port}, prefix);
    }

    void print_change(const NodeChange& change, const Topology& before, const Topology& after) const {
        if (!change.after) return print_node(before, *change.before, "< ");
        if (!change.before) return print_node(after, *change.after, "> ");
        print_heading(before.nodes[*change.before], change.itself ? "< " : "");
        if (change.itself) print_heading(after.nodes[*change.after], "> ");
        const std::vector<PortNumber> old_ports = shown_ports(before, *change.before);
        const std::vector<PortNumber> new_ports = shown_ports(after, *change.after);
        for (const PortNumber port : change.ports) {
            if (std::ranges::count(old_ports, port) != 0) print_port(before, {*change.before, port}, "< ");
            if (std::ranges::count(new_ports, port) != 0) print_port(after, {*change.after, port}, "> ");
        }
    }

    void add_record(const Topology& topology, NodeIndex index, Value::List& records) const {
        Value::List ports;
        for (const PortNumber number : shown_ports(topology, index)) {
            Record record = diag::record_of(topology, {index, number}, names_);
            if (const Port& port = topology.port({index, number}); has_settings(topology, port)) {
                record.push_back({"hoq_life", port.info->read(PortInfo::hoq_life_field)});
                record.push_back({"vl_stall_count", port.info->read(PortInfo::vl_stall_field)});
            }
            ports.emplace_back(std::move(record));
        }
        if (!ports.empty())
            records.emplace_back(diag::record_of(topology.nodes[index], names_) + Record{{"ports", std::move(ports)}});
    }

private:
    static bool has_settings(const Topology& topology, const Port& port) {
        return port.info && port.is_linked() && topology.source != Topology::Source::sysfs;
    }

    [[nodiscard]] bool was_down(const Node& node, PortNumber number) const {
        const auto index = earlier_ ? earlier_->find(node.guid()) : std::nullopt;
        return index && earlier_->nodes[*index].knows_port(number) && !earlier_->port({*index, number}).is_linked();
    }

    Tool& tool_;
    const NameMap& names_;
    bool one_line_, only_down_, additional_;
    std::optional<Topology> earlier_;
};

// For each node, whether a partial scan shows it.
std::vector<bool> scope_of(Tool& tool, const Topology& topology, unsigned reach) {
    const CommandLine& args = tool.args;
    const bool whole = !is_partial(args) || (args.has("all") && args.has("load-cache") && !args.has("hops"));
    std::vector<bool> scope(topology.nodes.size(), whole);
    if (whole) return scope;
    for (const PortRef start : named_ports(tool, topology)) {
        const auto distances = distances_from(topology, start);
        for (std::size_t index = 0; index < scope.size(); ++index)
            scope[index] = scope[index] || (distances[index] && *distances[index] <= reach);
    }
    return scope;
}

void iblinkinfo(Tool& tool) {
    CommandLine& args = tool.args;
    if (const auto guid = args.value("switch")) args.add_default("port-guid", *guid);
    const DiffChecks checks = checks_of(diff_words(args, "port,state", "port,state,lid,nodedesc"));
    const auto hops = static_cast<unsigned>(args.number("hops", 0, DirectedRoute::max_hops).value_or(1));
    const unsigned reach = args.has("all") ? std::max(hops, 1U) : 0;
    const LinkPrinter printer(tool);
    std::optional<Topology> before;
    if (const auto path = args.value("diff")) before = load_saved_topology(*path).or_throw();

    auto local = local_view_if_no_subnet(tool);
    Result<Topology> found = local ? std::move(local->topology) : Topology();
    if (!local) found = is_partial(args) ? part_of_fabric(tool, reach) : whole_fabric(tool);
    if (!found) {
        const Cause cause = found.error().cause;
        if (cause != Cause::not_found && !args.has("Direct")) fail(found.error());
        tool.report(found.error());
        tool.status = cause == Cause::not_found ? 0 : 1;  // as the stock tool
        return;
    }

    const Topology& topology = *found;
    const std::vector<bool> scope = scope_of(tool, topology, reach);
    const std::string only = args.last_of({"switches-only", "cas-only"});
    const auto has_type = [&](const Node& node) {
        return only.empty() || node.info.type() == (only == "cas-only" ? NodeType::adapter : NodeType::switch_node);
    };

    Value::List records;
    if (before) {
        for (const NodeChange& change : compare(*before, topology, checks)) {
            if (change.after ? !scope[*change.after] : is_partial(args)) continue;
            if (!has_type(change.after ? topology.nodes[*change.after] : before->nodes[*change.before])) continue;
            printer.print_change(change, *before, topology);
            if (tool.json()) records.emplace_back(record_of(change, *before, topology, tool.names()));
        }
    } else {
        for (NodeIndex index = 0; index < scope.size(); ++index) {
            if (!scope[index] || !has_type(topology.nodes[index])) continue;
            if (tool.json()) {
                printer.add_record(topology, index, records);
            } else {
                printer.print_node(topology, index);
            }
        }
    }

    tool.add("source", name_of(topology.source));
    tool.add(before ? "changes" : "nodes", std::move(records));
    tool.report_gaps(topology, [&](NodeIndex index) { return scope[index]; });
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::iblinkinfo); }

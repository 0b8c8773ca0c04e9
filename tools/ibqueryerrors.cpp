#include "cli/sweep_options.hpp"
#include "cli/target.hpp"
#include "core/settings_file.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "query/counters/captured_scan.hpp"
#include "query/counters/sweep.hpp"
#include "query/discover/lid_holders.hpp"
#include "render/link_text.hpp"
#include "render/records.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{
        {Option::stock, "suppress,s", "LIST", "ignore these counters, given as names separated by commas"},
        {Option::stock, "suppress-common,c", "",
         "ignore PortRcvSwitchRelayErrors, which also grows on a healthy fabric"},
        {Option::stock, "threshold-file", "FILE",
         fmt::format("read thresholds from FILE, not {}", default_thresholds_path)},
        {Option::stock, "port-guid,G", "GUID", "check only the node that has this port GUID"},
        {Option::ours, "start-guid,S", "GUID", "the same as -G"},
        {Option::stock, "Direct,D", "ROUTE", "check only the node at this directed route, such as 0,1,4"},
        {Option::stock, "switch", "", "check only switches; may be combined with --ca and --router"},
        {Option::stock, "ca", "", "check only adapters"},
        {Option::stock, "router", "", "check only routers"},
        {Option::stock, "report-port,r", "", "also show each reported port's link: its width, speed and far end"},
        {Option::stock, "data", "", "also show the traffic counters of the ports that have errors"},
        {Option::stock, "details", "", "also show why packets were discarded or received with errors"},
        {Option::stock, "counters", "", "show every port's traffic counters instead of the errors"},
        {Option::stock, "clear-errors,k", "", "clear the error counters after reading them"},
        {Option::stock, "clear-counts,K", "", "clear the traffic counters after reading them"},
        {Option::stock, "skip-sl", "",
         "send on service level 0, without asking the subnet administrator which one to use"},
        {Option::stock, "GNDN,R", "", ""},
    };

    return {"ibqueryerrors", "", "Shows the ports whose error counters are above their thresholds.", stock_sweep,
            own + sweep_options() + node_option()};
}

ErrorRules rules_of(const Tool& tool) {
    ErrorRules rules;
    for (const auto& [name, value] : tool.args.in_order()) {
        if (name == "suppress-common") rules.suppressed.push_back(Counter::rcv_switch_relay_errors);
        if (name != "suppress") continue;
        for (const std::string_view word : split(value, ',')) {
            if (const auto counter = find_counter(trim(word))) {
                rules.suppressed.push_back(*counter);
            } else if (!word.empty()) {
                tool.log.notice(quote(word) + " is no counter, so it suppresses nothing");
            }
        }
    }

    const std::string path = tool.args.value("threshold-file").value_or(std::string(default_thresholds_path));
    const auto content = read_file(path, max_settings_size);
    if (content) rules.thresholds = parse_thresholds(*content, path, tool.log).or_throw();
    if (!content && tool.args.has("threshold-file"))
        tool.log.notice(content.error().message + "; every threshold is 0");
    return rules;
}

// " [PortXmitData == 2160 (8.438KB)]". Single precision, so that the last digit is the stock tool's.
std::string count_text(const CounterSpec& spec, Reading reading) {
    const std::uint64_t count = reading.stock_value(spec.unit);
    if (!spec.counts_traffic() && reading.width < 64) return fmt::format(" [{} == {}]", spec.stock_name, count);
    constexpr std::array<std::string_view, 7> prefixes{"", "K", "M", "G", "T", "P", "E"};
    float value = static_cast<float>(count) * (spec.unit == Unit::data ? 4.0F : 1.0F);
    std::size_t step = 0;
    for (; value >= 1024 && step + 1 < prefixes.size(); ++step) value /= 1024;
    return fmt::format(" [{} == {} ({:.3f}{}{})]", spec.stock_name, count, value, prefixes.at(step),
                       spec.unit == Unit::data ? "B" : "");
}

std::string counts_text(const PortReport& report, const ScanOptions& options) {
    std::string text;
    const auto add_named = [&](const std::vector<NamedCounter>& counters) {
        for (const auto& [name, value] : counters) text += fmt::format(" [{} == {}]", printable(name), value);
    };

    for (const Counter counter : report.exceeded) {
        text += count_text(spec_of(counter), *report.counters[counter]);
        if (report.details.contains(counter)) add_named(report.details.at(counter));
    }
    add_named(report.driver);

    for (const CounterSpec& spec : all_counters()) {
        if (!spec.counts_traffic()) continue;
        const auto reading = report.counters[spec.id];
        if (reading && (options.traffic_only || (options.with_traffic && reading->raw != 0)))
            text += count_text(spec, *reading);
    }
    return text;
}

void print_reports(Tool& tool, const Topology& topology, const Scan& scan, const ScanOptions& options) {
    const bool with_links = tool.args.has("report-port");
    std::optional<NodeIndex> headed;
    for (const PortReport& report : scan.reports) {
        const Node& node = topology.nodes[report.at.node];
        const PortNumber port = report.at.port;
        if (std::exchange(headed, report.at.node) != report.at.node) {
            const std::string guid =
                node.is_switch() || options.traffic_only ? fmt::format("0x{:x} ", node.guid().value) : "";
            tool.print("{} for {}\"{}\"\n", options.traffic_only ? "Data Counters" : "Errors", guid,
                       printable(tool.names().name_of(node)));
        }

        tool.print("   GUID 0x{:x} port {}:{}\n", (options.traffic_only ? node.guid() : node.port_guid(port)).value,
                   port == all_ports ? "ALL" : std::to_string(port), counts_text(report, options));
        if (!with_links || port == all_ports) continue;
        tool.print("       Link info: {:6}{:4}[  ] =={}==>  {}\n", node.lid(port).value, port,
                   link_text(node.ports[port]), far_end_text(topology, report.at, tool.names(), true));
    }
}

Record record_of(const PortReport& report, const Topology& topology, const NameMap& names) {
    const Node& node = topology.nodes[report.at.node];
    const bool is_sum = report.at.port == all_ports;
    Record details;
    for (const auto& [counter, reasons] : report.details) {
        for (const auto& [name, value] : reasons) details.push_back({name, value});
    }
    Record driver;
    for (const auto& [name, value] : report.driver) driver.push_back({name, value});

    return Record{{"node_guid", unless_zero(node.guid())},
                  {"type", name_of(node.info.type())},
                  {"name", unless_empty(names.name_of(node))},
                  {"sum", is_sum}} +
           (is_sum ? Record() : diag::record_of(topology, report.at, names)) + diag::record_of(report.counters) +
           Record{{"beyond_threshold",
                   Value::list_of(report.exceeded, [](Counter counter) { return spec_of(counter).name; })},
                  {"details", details.empty() ? Value() : Value(details)},
                  {"driver_errors", driver.empty() ? Value() : Value(driver)}};
}

void summarize(Tool& tool, const Scan& scan, const ScanOptions& options) {
    std::set<NodeIndex> bad_nodes;
    std::size_t bad_ports = 0;
    for (const PortReport& report : scan.reports) {
        if (options.traffic_only) break;
        bad_nodes.insert(report.at.node);
        bad_ports += report.at.port == all_ports ? 0 : 1;
    }

    Record thresholds;
    tool.print(
        "\n## Summary: {} nodes checked, {} bad nodes found\n##          {} ports checked, {} ports have errors beyond "
        "threshold\n## Thresholds: ",
        scan.nodes_checked, bad_nodes.size(), scan.ports_checked, bad_ports);
    for (const auto& [counter, limit] : options.rules.thresholds) {
        tool.print("[{} = {}]", spec_of(counter).stock_name, limit);
        thresholds.push_back({std::string(spec_of(counter).name), limit});
    }
    if (scan.failed_queries > 0) tool.print("\n##          {} PMA query failures", scan.failed_queries);
    tool.write("\n## Suppressed:");
    for (const Counter counter : options.rules.suppressed) tool.print(" {}", spec_of(counter).stock_name);
    tool.write("\n");

    tool.add("summary", Record{{"nodes_checked", scan.nodes_checked},
                               {"bad_nodes", bad_nodes.size()},
                               {"ports_checked", scan.ports_checked},
                               {"bad_ports", bad_ports},
                               {"failed_queries", scan.failed_queries}});
    tool.add("thresholds", std::move(thresholds));
    tool.add("suppressed",
             Value::list_of(options.rules.suppressed, [](Counter counter) { return spec_of(counter).name; }));
    if (bad_ports > 0) tool.status = 1;
}

void show(Tool& tool, const Topology& topology, const Scan& scan, const ScanOptions& options) {
    const NameMap& names = tool.names();
    tool.add("source", name_of(topology.source));
    if (tool.json()) {
        tool.add("ports", Value::list_of(scan.reports,
                                         [&](const PortReport& report) { return record_of(report, topology, names); }));
    } else {
        print_reports(tool, topology, scan, options);
    }
    summarize(tool, scan, options);
    for (const NodeFailure& failure : failures_by_node(topology, names, scan.failures)) {
        tool.report(failure.error, topology.nodes[failure.node], failure.port);
    }
}

void check_fabric(Tool& tool, ScanOptions options) {
    const CommandLine& args = tool.args;
    Session& session = tool.session(Purpose::subnet);
    session.check_routable().or_throw();

    std::optional<Task<Result<Paths>>> levels;  // asked for while the walk goes on
    if (!args.has("skip-sl")) levels = read_all_paths(session);
    Result<Topology> found = is_partial(args) ? part_of_fabric(tool, 0) : whole_fabric(tool);
    if (!found) {
        // The stock tool does not fail when it cannot find the node.
        const bool at_route = args.has("Direct") && found.error().cause == Cause::timeout;
        if (found.error().cause != Cause::not_found && !at_route) fail(found.error());
        tool.report(found.error());
        if (!at_route) summarize(tool, {}, options);
        return;
    }

    Topology& topology = *found;
    if (args.has("load-cache")) session.run(refresh_lids(session, topology));
    if (is_partial(args)) {
        for (const PortRef at : named_ports(tool, topology)) options.only.insert(at.node);
    }

    Result<Paths> known = levels ? session.run(std::move(*levels)) : Paths();
    if (!known) {
        tool.log.notice(known.error().message + std::string(without_paths));
        known = Paths();
    }

    show(tool, topology, session.run(scan_errors(session, topology, *known, options)), options);
    tool.report_gaps(topology,
                     [&](NodeIndex index) { return options.only.empty() || options.covers(topology, index); });
}

void check_capture(Tool& tool, const Snapshot& snapshot, ScanOptions options) {
    if (snapshot.fabrics.empty() && !is_partial(tool.args)) {
        Topology host;
        const CapturedScan captured = scan_captured_host(snapshot, host, options).or_throw();
        tool.log.notice("the capture has no subnet, so these are its host's ports");
        return show(tool, host, captured.scan, options);
    }

    const Topology topology = is_partial(tool.args) ? part_of_fabric(tool, 0).or_throw() : whole_fabric(tool);
    if (is_partial(tool.args)) {
        for (const PortRef at : named_ports(tool, topology)) options.only.insert(at.node);
    }

    const CapturedScan captured = scan_captured_errors(snapshot, topology, options).or_throw();
    show(tool, topology, captured.scan, options);
    for (const Problem& problem : captured.problems) tool.report(problem);
    tool.report_gaps(topology,
                     [&](NodeIndex index) { return options.only.empty() || options.covers(topology, index); });
    if (snapshot.fabrics.size() > 1)
        tool.report({Cause::unsupported,
                     fmt::format("this is only the first of the {} links in the capture", snapshot.fabrics.size())});
}

void ibqueryerrors(Tool& tool) {
    CommandLine& args = tool.args;
    if (const auto guid = args.value("start-guid")) args.add_default("port-guid", *guid);
    ScanOptions options{.rules = rules_of(tool),
                        .traffic_only = args.has("counters"),
                        .with_traffic = args.has("data"),
                        .details = args.has("details"),
                        .clear_errors = args.has("clear-errors"),
                        .clear_traffic = args.has("clear-counts")};
    for (const NodeType type : {NodeType::switch_node, NodeType::adapter, NodeType::router}) {
        if (args.has(name_of(type))) options.types.push_back(type);
    }

    tool.names();
    if (const Saved* saved = tool.saved(); saved != nullptr && saved->is_capture)
        return check_capture(tool, saved->snapshot, options);
    const auto local = local_view_if_no_subnet(tool);
    if (!local) return check_fabric(tool, options);
    if (options.clear_errors || options.clear_traffic) fail({Cause::unsupported, "sysfs counters cannot be cleared"});
    show(tool, local->topology, scan_local_errors(tool.sysfs(), *local, options), options);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibqueryerrors); }

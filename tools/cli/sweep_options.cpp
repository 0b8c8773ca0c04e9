#include "cli/sweep_options.hpp"

#include "cli/target.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "formats/topology_json.hpp"
#include "query/discover/discovery.hpp"
#include "query/discover/resolve.hpp"

namespace diag::cli {

Options sweep_options() {
    return Options{{Option::stock, "load-cache", "FILE",
                    "take the topology from this saved fabric (a cache, JSON or text) instead of discovering it"},
                   {Option::stock, "outstanding_smps,o", "N",
                    "during discovery, let at most N requests wait for an answer at once (default: 8)"}} +
           name_map_option() + port_options();
}

Options load_routes_option() {
    return {
        {Option::ours, "load-routes", "FILE",
         "with --load-cache, read the forwarding tables from FILE, such as the output of dump_fts; may be repeated"}};
}

Options rediscover_option() { return {{Option::ours, "rediscover,R", "", ""}}; }

Topology whole_fabric(Tool& tool) {
    if (const Saved* saved = tool.saved()) {
        Topology topology = saved->fabric().or_throw()->topology;
        topology.source = Topology::Source::file;  // a bundle tells how its writer found it
        return topology;
    }
    Session& session = tool.session(Purpose::subnet);
    return session.run(discover(session, {.ask_fdr10 = tool.config().ask_fdr10})).or_throw();
}

bool is_partial(const CommandLine& args) { return args.has("port-guid") || args.has("Direct") || args.has("node"); }

Result<Topology> part_of_fabric(Tool& tool, unsigned reach) {
    DiscoveryOptions options{.ask_fdr10 = tool.config().ask_fdr10, .reach = reach};
    if (const auto route = tool.args.value("Direct")) {
        if (tool.args.has("load-cache"))
            return Error{Cause::unsupported, "a directed route needs the live fabric, not --load-cache"};
        options.start = DirectedRoute::parse(*route).or_throw();
        Session& session = tool.session(Purpose::subnet);
        return session.run(discover(session, options));
    }

    if (const auto name = tool.args.value("node")) {
        Topology topology = whole_fabric(tool);
        topology.origin = ports_named(topology, *name, tool.names()).or_throw().front();
        return topology;
    }

    const Guid guid = std::get<Guid>(parse_destination(*tool.args.value("port-guid"), Notation::guid).or_throw());
    if (tool.args.has("load-cache")) {
        Topology topology = whole_fabric(tool);
        if (const auto found = move_origin(topology, guid); !found) return found.error();
        return topology;
    }
    Session& session = tool.session(Purpose::subnet);
    return session.run(discover_around(session, tool.sysfs(), guid, options));
}

std::vector<PortRef> named_ports(Tool& tool, const Topology& part) {
    const auto name = tool.args.value("node");
    return name && !tool.args.has("Direct") ? ports_named(part, *name, tool.names()).or_throw()
                                            : std::vector{*part.origin};
}

std::optional<LocalView> local_view_if_no_subnet(Tool& tool) {
    if (tool.args.has("load-cache")) return std::nullopt;
    const LocalPort& port = tool.session(Purpose::subnet).port();
    if (port.has_subnet()) return std::nullopt;
    if (is_partial(tool.args) || tool.args.has("diff")) fail(why_no_smi(port));
    tool.log.notice(fmt::format("{} has no subnet to sweep, so these are the local ports", title_of(port.technology)));
    LocalView view = view_local_ports(tool.sysfs(), tool.port_selector()).or_throw();
    for (const Error& error : view.errors) tool.report(error);
    return view;
}

std::vector<std::string> diff_words(const CommandLine& args, std::string_view by_default, std::string_view known) {
    const std::string text = args.value("diffcheck").value_or(std::string(by_default));
    std::vector<std::string> words;
    for (const std::string_view word : split(text, ',')) {
        words.push_back(lower_case(trim(word)));
        if (std::ranges::count(split(known, ','), words.back()) == 0) {
            fail({Cause::usage, fmt::format("{} is not among the checks {}", quote(word), known)});
        }
    }
    return words;
}

DiffChecks checks_of(const std::vector<std::string>& words) {
    const auto has = [&](std::string_view word) { return std::ranges::count(words, word) != 0; };
    return {has("port"), has("state"), has("lid"), has("nodedesc")};
}

Record record_of(const NodeChange& change, const Topology& before, const Topology& after, const NameMap& names) {
    const bool whole = !change.before || !change.after;
    const auto side = [&](const Topology& topology, std::optional<NodeIndex> index) -> Value {
        if (!index) return {};
        const Node& node = topology.nodes[*index];
        Value::List ports;
        for (PortNumber port = 1; port <= node.port_count(); ++port) {
            if (node.knows_port(port) && (whole || std::ranges::count(change.ports, port) != 0))
                ports.emplace_back(diag::record_of(topology, {*index, port}, names));
        }
        return diag::record_of(node, names) + Record{{"ports", std::move(ports)}};
    };
    const std::string_view if_whole = change.before ? "removed" : "added";
    return {{"change", whole ? if_whole : "changed"},
            {"before", side(before, change.before)},
            {"after", side(after, change.after)}};
}

}  // namespace diag::cli
